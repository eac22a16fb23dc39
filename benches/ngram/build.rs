//! Compiles the KenLM side with the flags of KenLM's own benchmark, and links its libraries.

fn main() {
    let kenlm = std::env::var("LUGHA_PEERS").expect("LUGHA_PEERS names the folder of the peers") + "/kenlm";
    cxx_build::bridge("src/kenlm.rs")
        .file("src/kenlm.cc")
        .includes(["src", &format!("{kenlm}/include/kenlm")])
        .define("KENLM_MAX_ORDER", "6")
        .define("NDEBUG", None)
        .opt_level(3)
        .std("c++14")
        .warnings(false)
        .compile("kenlm_side");
    println!("cargo::rustc-link-search={kenlm}/lib");
    for library in ["static=kenlm", "static=kenlm_util", "z", "bz2", "lzma"] {
        println!("cargo::rustc-link-lib={library}");
    }
    for file in ["kenlm.rs", "kenlm.cc", "kenlm.h"] {
        println!("cargo::rerun-if-changed=src/{file}");
    }
    println!("cargo::rerun-if-env-changed=LUGHA_PEERS");
}
