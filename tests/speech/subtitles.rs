//! SubRip and WebVTT.

use lugha::engine::transcribe::{Segment, Segmenter, Subtitles, Word};

/// Words of `length` seconds each, one after another from `start` on.
fn segments(text: &str, start: f64, length: f64) -> Vec<Segment> {
    let mut segmenter = Segmenter::default();
    let word = |(index, text): (u32, &str)| {
        let start = start + length * f64::from(index);
        Word { text: text.into(), start, end: start + length, confidence: 1.0, attached: !text.is_ascii() }
    };
    let closed: Vec<_> = (0..).zip(text.split(' ')).filter_map(|each| segmenter.push(word(each))).collect();
    closed.into_iter().chain(segmenter.finish()).collect()
}

#[test]
fn both_formats_are_laid_out_as_players_expect() {
    let mut said = segments("Yes.", 0.0, 0.25);
    said.extend(segments("The morning ferry will sail when the tide is high at noon.", 3_599.5, 0.5));
    assert_eq!(
        Subtitles::SubRip.of(&said),
        "1\n00:00:00,000 --> 00:00:01,000\nYes.\n\n\
         2\n00:59:59,500 --> 01:00:05,500\nThe morning ferry will sail\nwhen the tide is high at noon.\n\n"
    );
    assert_eq!(Subtitles::WebVtt.of(&said[..1]), "WEBVTT\n\n00:00:00.000 --> 00:00:00.250\nYes.\n\n");
    assert_eq!([Subtitles::SubRip.of(&[]), Subtitles::WebVtt.of(&[])], ["", "WEBVTT\n\n"]);
}

#[test]
fn speech_never_becomes_markup() {
    let said = segments("<i> R&D --> {\\an8} a\n\nb", 0.0, 1.0);
    assert!(Subtitles::WebVtt.of(&said).ends_with("\n&lt;i&gt; R&amp;D --&gt; {\\an8} a  b\n\n"));
    assert!(Subtitles::SubRip.of(&said).ends_with("\n<\u{2060}i> R&D --\u{2060}> {\u{2060}\\an8} a  b\n\n"));
}

#[test]
fn cues_are_short_in_order_and_hold_every_word() {
    let mut random = fastrand::Rng::with_seed(3);
    for case in 0..200 {
        let (letter, longest, widest) = if case % 4 == 0 { ("字", 3, 21) } else { ("a", 14, 42) };
        let word = |_| letter.repeat(random.usize(1..longest)) + random.choice(["", "", "", "", ","]).unwrap();
        let text = (0..1 + case).map(word).collect::<Vec<_>>().join(" ").replace("字,", "字");
        let file = Subtitles::WebVtt.of(&segments(&text, 0.0, random.choice([0.0, 0.1, 0.4, 2.0]).unwrap()));
        let (mut time, mut shown) = (0.0, String::new());
        for cue in file.trim_end().split("\n\n").skip(1) {
            let lines: Vec<_> = cue.lines().collect();
            let seconds =
                |clock: &str| clock.split(':').fold(0.0, |sum, part| 60.0 * sum + part.parse::<f64>().unwrap());
            let [start, end] = <[_; 2]>::from(lines[0].split_once(" --> ").unwrap()).map(seconds);
            assert!(time <= start && start < end && end - start < 7.001, "{cue}");
            assert!(
                (2..=3).contains(&lines.len()) && lines[1..].iter().all(|line| line.chars().count() <= widest),
                "{cue}"
            );
            time = end;
            shown += &lines[1..].concat();
        }
        assert_eq!(shown.replace(' ', ""), text.replace(' ', ""));
    }
}
