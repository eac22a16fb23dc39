//! `lugha corpus clean` on text of one language.

use serde_json::json;

use crate::common::command::Folder;
use crate::common::data;
use crate::lines_in;

fn cleaned(text: &str, options: &str) -> String {
    let files =
        [("in.txt", text), ("tokens.txt", "<pad>\n|\n'\nA\nB\nC\nE\nF\nG\nN\n"), ("stop.txt", "# Common\nThe\nof\n")];
    Folder::with(&files).run(format!("corpus clean in.txt {options}").trim_end())
}

#[test]
fn good_text_is_left_as_it_is() {
    let text = "En ng'ama nobiro bang' chieng' ma?\nKuua ni kosa, maaa'na beautiful queueing.\nỌ̀rọ̀ tša Gĩkũyũ ɓawa.\n\
                If a < b and c > d, or x<y and z>w, then AT&T pays 5 @ R10 (see [b] and #1).\n\
                <s> the <unk> said <laughter> </s>\nun@@ believ@@ able\nf**k and s**t\n\
                Dkt. J. Mwinyi paid $3.50 on Jan. 5, e.g. at 5 p.m. today.\n#Khoadi //Hôas ǂNūkhoen\n\
                می\u{200c}خواهم\nක්\u{200d}රි\nខ្ញុំ\u{200b}ទៅ\n你好，世界。\n\n\
                Write <script> or <!-- if x<y\nThe rest stays, A --> B.\nClose it with care.\n";
    assert_eq!(cleaned(text, ""), text);
    assert_eq!(
        cleaned(&format!("\u{feff}\r\n{}\r\n\r\n", text.replace("\n\n", "\n \n\n").replace('\n', "\r\n")), ""),
        text
    );
}

#[test]
fn the_web_is_stripped_and_counted() {
    let page = "<!DOCTYPE html><html><head><style>\np { color: red }\n</style><script src=\"a.js\">\nif (a < b) go();\n\n</script></head>\n\
                <h1>Habari za <b>le</b>o</h1><p class=\"a>b\">Caf&eacute; &amp; chai.&nbsp;Ni tamu!<!-- a\nnote --></p>\n\
                <a\n  href=\"/x\">Soma</a> [zaidi](https://example.org/a) **hapa** (https://example.org/a_(b)).\n\
                RT @mtu: Andika kwa a.b@example.org au www.example.org, asante @rafiki_1\n\
                Ni tamu!\n***\nTs\u{30c}a \u{fb01}n\u{ad}e\n";
    let folder = Folder::with(&[("page.html", page)]);
    let report = folder.json("corpus clean page.html -o out.txt --removed gone.tsv --json");
    let expected =
        ["Habari za leo", "Café & chai.", "Ni tamu!", "Soma zaidi hapa.", "Andika kwa au, asante", "Tša fine"];
    assert_eq!(lines_in(&folder, "out.txt"), expected);
    let counts = ["urls", "handles", "repeats", "empty", "sentences"].map(|rule| report["rules"][rule].clone());
    assert_eq!((json!(counts), &report["written"]), (json!([3, 2, 1, 2, 2]), &json!(6)));
    assert_eq!(lines_in(&folder, "gone.tsv")[1..], ["repeats\tpage.html:12\tNi tamu!", "empty\tpage.html:13\t***"]);
    let untouched = "<b>See</b> www.example.org, @you. Yes. Yes.\n".repeat(2);
    assert_eq!(cleaned(&untouched, "--skip markup,urls,handles,sentences,repeats"), untouched);
}

#[test]
fn each_kind_of_markup_goes_and_its_neighbours_stay() {
    for (text, expected) in [
        ("it&#146;s a&#150;b", "it’s a–b"),
        ("See, now https://ru.example.org/wiki/Москва is. Or josé.pérez@example.com too", "See, now is.\nOr too"),
        ("请看 www.example.org谢谢", "请看 谢谢"),
        ("<td nowrap width=5><img alt=\"a < b\" title='a > b'><![CDATA[Cell]]>", "Cell"),
        ("<p>This is a long\n\nsentence.</p>", "This is a long sentence."),
        ("# Title [the docs](docs/a.md \"t\") [[File:a.jpg|cap]] [http://x.org label]", "Title the docs label"),
        ("== Head ==\n'''Bold'''\n{{cite}} \u{1b}[32m[[a|green]] \"@john pic.twitter.com/abc", "Head\nBold\ngreen \""),
    ] {
        assert_eq!(cleaned(text, "").trim_end(), expected);
    }
}

#[test]
fn spelling_keeps_what_belongs_to_words() {
    for (text, options, expected) in [
        (
            "“Ng’ama,” bang' 3.5 anak-anak - 'n kat <UNK>!",
            "--case lower --strip-punctuation",
            "ng'ama bang' 3.5 anak-anak 'n kat <UNK>",
        ),
        ("He said 'wach bang' mano' and 'sing' twice", "--strip-punctuation", "He said wach bang' mano and sing twice"),
        ("你好，世界。", "--strip-punctuation", "你好世界"),
        ("Café, bang’ face-bag!\nCab 5\nZebra", "--tokens tokens.txt", "CAFE BANG' FACE BAG"),
        ("The best of sooo good wh?!at VIII", "--drop-mistyped --stop-words stop.txt", "best good VIII"),
        ("kuua leo", "--max-vowels 2", "leo"),
        (
            "a b c\nA, b d\n\nx\nb",
            "--min-count 2 --replace-with <unk> --case lower",
            "a b <unk>\na, b <unk>\n\n<unk>\nb",
        ),
        ("a b c\na b d\nx", "--min-count 2", "a b"),
    ] {
        assert_eq!(cleaned(text, options).trim_end(), expected, "{options}");
    }
}

#[test]
fn any_bytes_of_text_give_tidy_lines() {
    const PARTS: [&str; 24] = [
        "<", ">", "p", "<p>", "</", "<!--", "-->", "<script>", "&", "#10;", "&#0;", "\n", " ", "\t", "'", "ng", ".",
        "É", "@", "www.", "[", "]", "\u{301}", "好。",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let text: String = (0..30_000).map(|_| PARTS[random.usize(..PARTS.len())]).collect();
    for options in
        ["", "--tokens tokens.txt", "--strip-punctuation --drop-mistyped --min-count 2", "--skip unicode,sentences"]
    {
        let output = cleaned(&text, options);
        assert!(
            output.lines().count() > 10 && !output.contains("\n\n\n") && !output.contains(['\0', '\r', '\t']),
            "{options}"
        );
        assert!(output.lines().all(|line| line == line.trim() && !line.contains("  ")), "{options}");
    }
}

#[test]
fn a_failure_leaves_the_old_output() {
    let folder = Folder::with(&[("in.txt", "good\nbad\0\n"), ("empty.txt", "\n"), ("out.txt", "old\n")]);
    folder.refuses("corpus clean in.txt -o out.txt", 1, "in.txt:2");
    folder.refuses("corpus clean empty.txt -o out.txt", 1, "no text");
    folder.refuses("corpus clean out.txt -o ./out.txt", 2, "both read and written");
    folder.refuses("corpus clean in.txt -o a.txt --removed ./a.txt", 2, "two outputs");
    folder.refuses("corpus clean in.txt --language-sample out.txt", 1, "needs 200 words");
    assert_eq!(folder.read("out.txt"), b"old\n");
}

#[test]
#[cfg_attr(not(test_data), ignore = "needs LUGHA_TEST_DATA")]
fn foreign_lines_go_and_the_language_stays() {
    let dropped = |name: &str| {
        let [text, sample] =
            [name, "train.luo"].map(|name| std::fs::read_to_string(data("mt/en-luo").join(name)).unwrap());
        let folder = Folder::with(&[("in.txt", &text), ("sample.txt", &sample)]);
        let report = folder.json("corpus clean in.txt --language-sample sample.txt --skip sentences -o out.txt --json");
        report["rules"]["foreign"].as_f64().unwrap_or(0.0) / report["read"].as_f64().unwrap()
    };
    assert!(dropped("test.luo") < 0.02 && dropped("test.en") > 0.9, "{} {}", dropped("test.luo"), dropped("test.en"));
}
