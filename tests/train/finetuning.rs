//! `lugha-train finetune`, from tiny models with random weights.

use super::translators::TRANSLATOR;
use super::*;

const TEXT: &str = "lugha-train finetune --train train.en train.sw --dev dev.en dev.sw --threads 1 --batch-tokens 256";
const SPEECH: &str = "lugha-train finetune --train audio train.txt --dev audio dev.txt --threads 1 --batch-tokens 96";

/// Copies a fixture into `folder`.
fn add(folder: &Folder, fixture: &str) {
    std::fs::create_dir(folder.path(fixture)).unwrap();
    for file in common::checkout("tests/neural/fixtures").join(fixture).read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), folder.path(fixture).join(file.file_name())).unwrap();
    }
}

/// Recordings of 0.4 seconds, in which each word is a note of its own.
fn recordings() -> Folder {
    let folder = Folder::with(&[("audio/deeper/notes.txt", "")]);
    let mut lines = Vec::new();
    for (index, &(word, hertz)) in [("la", 300.0), ("mi", 1200.0), ("ɗo", 4000.0)].iter().cycle().take(30).enumerate()
    {
        let step = std::f32::consts::TAU * (hertz + index as f32) / 16_000.0;
        let sound: Vec<f32> = (0..6400).map(|at| (at as f32 * step).sin() * 0.5).collect();
        std::fs::write(folder.path(&format!("audio/deeper/take {index}.WAV")), common::wave(&sound, 16_000, 1))
            .unwrap();
        lines.push(format!("take_{index} {word}\n"));
    }
    std::fs::write(folder.path("train.txt"), lines[6..].concat()).unwrap();
    std::fs::write(folder.path("dev.txt"), lines[..6].concat()).unwrap();
    add(&folder, "whisper-old");
    folder
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn t5_learns_a_language_with_letters_that_it_lacked() {
    let folder = parallel(300);
    add(&folder, "t5");
    for method in ["--lora 16", "--lora 0"] {
        let command =
            format!("{TEXT} --model t5 {method} --learning-rate 0.02 --epochs 10 --validate-every 999 -o t5.lugha");
        folder.refuses(&format!("{command} --restart"), 0, "3 characters that it lacks: \"'jé\"");
        let chrf = folder.json(&format!("{command} --json"))["best"]["score"]["percent"].as_f64().unwrap();
        assert!(
            chrf > 40.0 && (translated(&folder, "--model t5.lugha", "chrf") - chrf).abs() < 1e-6,
            "{method}: {chrf}"
        );
        assert!((translated(&folder, "--model t5.lugha.hf", "chrf") - chrf).abs() < 1e-6, "{method}");
        assert!(String::from_utf8(folder.read("found.txt")).unwrap().contains(['\'', 'j', 'é']), "{method}");
    }
    folder.refuses(&format!("{TEXT} --model t5 --lora 0 --freeze encoder -o t5.lugha"), 1, "with another --freeze");
    folder.refuses(&format!("{TEXT} --model t5.lugha.hf -o t5.lugha"), 2, "t5.lugha.hf is both read and written");
    folder.refuses(&format!("{TEXT} --model t5.lugha -o again.lugha"), 1, "give t5.lugha.hf");

    std::fs::write(folder.path("odd.txt"), "ŉ").unwrap();
    let odd = format!("{TEXT} --train odd.txt odd.txt --model t5 --minutes 0 --dev-size 1 -o odd.lugha");
    folder.refuses(&odd, 0, "4 characters that it lacks: \"'jéʼ\"");

    // A SentencePiece model cannot be added to, and the earlier tokenizer.json must not stay beside it.
    add(&folder, "mt5");
    let command = format!("{TEXT} --model mt5 --minutes 0 --restart --dev-size 1 -o t5.lugha");
    folder.refuses(&command, 0, "left out, as they have a character that the model cannot write");
    assert!(folder.path("t5.lugha.hf/spiece.model").exists() && !folder.path("t5.lugha.hf/tokenizer.json").exists());
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn a_translator_of_our_own_goes_on_to_a_related_language() {
    let folder = parallel(400);
    folder.run(&format!("{TRANSLATOR} --epochs 10 --validate-every 999 -o first.lugha"));
    for name in ["train.sw", "dev.sw"] {
        let related = String::from_utf8(folder.read(name)).unwrap().replace("maji", "madi").replace("mti", "mri");
        std::fs::write(folder.path(name), related).unwrap();
    }
    folder.run(&format!("{TEXT} --model first.lugha.hf --epochs 6 --validate-every 999 -o second.lugha"));
    let [before, after] = ["first", "second"].map(|name| translated(&folder, &format!("--model {name}.lugha"), "chrf"));
    assert!(after > before + 3.0, "{before} and {after}");
    folder.run("ngram build train.sw --tokenizer second.lugha --order 4 -o lm.lugha");
    assert!(translated(&folder, "--model second.lugha --lm lm.lugha", "chrf") > before);

    // The wrong way round, it only loses.
    let swapped = TEXT.replace("train.en train.sw", "train.sw train.en");
    folder.refuses(&format!("{swapped} --model second.lugha.hf --epochs 3 -o third.lugha"), 0, "has not yet improved");
    assert_eq!(translated(&folder, "--model third.lugha", "chrf"), after);
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn whisper_learns_to_tell_sounds_apart_and_resumes_exactly() {
    let folder = recordings();
    let command = format!("{SPEECH} --model whisper-old --lora 0 --learning-rate 0.02 --validate-every 999 --json");
    let report = folder.json(&format!("{command} --epochs 25 -o whole.lugha"));
    assert!(report["best"]["score"]["percent"] == 0.0, "{report}");
    for model in ["whole.lugha", "whole.lugha.hf"] {
        std::fs::write(folder.path("heard.txt"), folder.run(&format!("transcribe --model {model} audio"))).unwrap();
        let heard = String::from_utf8(folder.read("heard.txt")).unwrap();
        assert!(
            heard.contains("take_0 la\n") && heard.contains("take_1 mi\n") && heard.contains("take_2 ɗo\n"),
            "{heard}"
        );
    }

    let saved =
        String::from_utf8(folder.read("train.txt")).unwrap().replace(" la", "\t<noise>  la").replace('\n', "\r\n\r\n");
    std::fs::write(folder.path("train.txt"), format!("\u{feff}{}", saved.trim_end())).unwrap();
    folder.run(&format!("{command} --epochs 3.5 -o parts.lugha"));
    folder.run(&format!("{command} --epochs 25 -o parts.lugha"));
    assert!(folder.read("whole.lugha") == folder.read("parts.lugha"));
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn a_multilingual_whisper_needs_a_language_and_keeps_it() {
    let folder = recordings();
    add(&folder, "whisper");
    let command = format!("{SPEECH} --model whisper --minutes 0 --dev-size 1 -o sw.lugha");
    folder.refuses(&command, 2, "name the language of the speech");
    folder.refuses(&format!("{command} --language zdj"), 1, "choose the closest of");
    folder.run(&format!("{command} --language Swahili"));
    assert_eq!(folder.json("info sw.lugha --json")["metadata"]["whisper"]["language"], "sw");
    folder.refuses(&format!("{command} --language en"), 1, "another training set, tokeniser or language");
}

#[test]
#[cfg_attr(not(feature = "train"), ignore = "needs LIBTORCH")]
fn what_cannot_be_fine_tuned_is_refused_before_anything_is_written() {
    let folder = recordings();
    ["t5", "marian", "nllb", "wav2vec2"].into_iter().for_each(|fixture| add(&folder, fixture));
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path(name), bytes).unwrap();
    write("audio/broken.wav", b"RIFF");
    write("audio/long.wav", &common::wave(&common::signal(16_000, 1), 16_000, 1));
    write("audio/twice.wav", b"");
    write("audio/twice.flac", b"");
    for name in ["broken", "long", "twice", "absent"] {
        write(&format!("{name}.txt"), format!("{name} la").as_bytes());
    }
    let files = folder.path("").read_dir().unwrap().count();
    let text = "--train train.txt train.txt --dev dev.txt dev.txt";
    let speech = |train: &str| format!("--model whisper-old --train {train} --dev audio dev.txt");
    for (arguments, status, words) in [
        (speech("audio absent.txt"), 1, "absent.txt: audio has no recording called \"absent\""),
        (speech("audio twice.txt"), 1, "may be audio/twice.flac or audio/twice.wav"),
        (speech("audio broken.txt"), 1, "audio/broken.wav"),
        (speech("audio long.txt"), 1, "1 of the 1 training recordings are left out, as they have over 0.48 seconds"),
        (speech("train.txt audio"), 1, "train.txt is no folder"),
        (speech("audio dev.txt"), 1, "the dev pairs are also trained on"),
        (speech("audio train.txt --freeze encoder,decoder"), 1, "leaves nothing to train"),
        (speech("audio train.txt --freeze head"), 2, "give embeddings, encoder or decoder"),
        (format!("{text} --model t5 --language sw"), 2, "--language is for Whisper"),
        ("--model t5 --train audio train.txt --dev audio dev.txt".into(), 2, "this model takes files of text"),
        (format!("{text} --model marian"), 1, "a marian model cannot be fine-tuned"),
        (format!("{text} --model wav2vec2"), 1, "a wav2vec2 model cannot be fine-tuned"),
        (format!("{text} --model nllb"), 1, "language tags"),
        (format!("{text} --model audio"), 1, "it has no config.json"),
        (format!("{text} --model google/mt5-small"), 1, "put hf: before its name"),
    ] {
        folder.refuses(&format!("lugha-train finetune {arguments} -o new.lugha"), status, words);
    }
    assert_eq!(folder.path("").read_dir().unwrap().count(), files);
}
