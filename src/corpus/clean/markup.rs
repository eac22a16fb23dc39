//! Strips markup. What might be text stays: `a < b`, `<unk>`, `[b]`, `AT&T`.

use std::borrow::Cow;

use foldhash::HashSet;
use regex::{Captures, Regex};

/// What opens and what closes a comment, a script and a style. They go with all that they hold.
pub const HIDDEN: [(&str, &str); 3] = [
    ("<!--", "-->"),
    (r"(?i:<script(?:\s|>|$))", r"(?i:</script\s*>)"),
    (r"(?i:<style(?:\s|>|$))", r"(?i:</style\s*>)"),
];
/// HTML's elements that lie within a run of text.
const INLINE: &str =
    "a abbr b bdi bdo big cite code del em font i ins kbd mark nobr q small span strike strong sub sup tt u wbr";
/// Those that part runs of text.
pub const BLOCKS: &str = "article aside blockquote body button caption center dd div dl dt fieldset figcaption figure footer form \
                          h1 h2 h3 h4 h5 h6 head header hr html iframe label legend li main nav noscript ol option p pre \
                          section select table tbody td textarea tfoot th thead title tr ul";
/// Those that part words, but often not sentences.
const SPACING: &str = "br img input";
/// What HTML reads the entities from 128 to 159 as: the characters of Windows-1252.
const WINDOWS: &str = "€ ‚ƒ„…†‡ˆ‰Š‹Œ Ž  ‘’“”•–—˜™š›œ žŸ";

/// Other kinds of markup. The text that is shown, if any, is in the one group that takes part.
const LIGHT: [&str; 9] = [
    r"(?i:<!doctype[^<>]*>|<\?xml[^<>]*>)|<!\[CDATA\[|\]\]>|\x1b\[[0-9;]*m",
    // Markdown.
    r#"(?:!\[[^\[\]]*|\[([^\[\]]+))\]\([^()\s/.#]*[/.#][^()\s]+(?: "[^"]*")?\)"#,
    r"(?-u:\B)\*\*([^*\s](?:[^*]*[^*\s])?)\*\*(?-u:\B)",
    r"^#{1,6} +(\p{Lu})",
    // Wikis.
    r"\[\[(?i:file|image|category):[^\[\]]*\]\]|\{\{[^{}]*\}\}",
    r"\[\[(?:[^\[\]|]*\|)?([^\[\]|]+)\]\]",
    r"\[https?://[^\[\]\s]+ ?([^\[\]]*)\]",
    r"'''([^']+)'''",
    r"^={2,6}([^=]+)={2,6}\s*$",
];

pub struct Markup {
    /// With a group for each of [`HIDDEN`].
    opening: Regex,
    closings: [Regex; HIDDEN.len()],
    tag: Regex,
    light: Regex,
    forum_tag: Regex,
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known.eq_ignore_ascii_case(name))
}

/// What takes the place of a tag: `None` if it may be text. `closed` has the names that its line closes.
fn in_place_of(tag: &Captures<'_>, closed: &HashSet<&str>) -> Option<String> {
    let (name, attributes) = (&tag[2], tag[3].trim());
    // Not as in "a<b or c=d>e", where the first has no value.
    let has_values = attributes
        .split_once('=')
        .is_some_and(|(first, rest)| !first.trim().contains(' ') || rest.contains(['"', '\'']));
    let is_sure = has_values || !tag[1].is_empty() || !tag[4].is_empty() || closed.contains(name);
    let gap = match () {
        // Sentence markers.
        () if name.eq_ignore_ascii_case("s") => None,
        () if !is_sure && !attributes.is_empty() && name.len() == 1 => None,
        () if is_among(INLINE, name) => Some(""),
        () if is_among(BLOCKS, name) => Some("\n"),
        () => (is_sure || is_among(SPACING, name)).then_some(" "),
    };
    gap.map(String::from)
}

fn without_entities(text: &str) -> Option<String> {
    let decoded = Some(html_escape::decode_html_entities(text)).filter(|decoded| decoded != text)?;
    let plain = |c: char| match c {
        '\r' | '\0' => ' ',
        '\u{80}'..='\u{9f}' => WINDOWS.chars().nth(c as usize - 0x80).unwrap_or(c),
        _ => c,
    };
    Some(decoded.chars().map(plain).collect())
}

impl Markup {
    pub fn new() -> Self {
        let regex = |pattern: &str| Regex::new(pattern).expect("the patterns are valid");
        Self {
            opening: regex(&HIDDEN.map(|(opening, _)| format!("({opening})")).join("|")),
            closings: HIDDEN.map(|(_, closing)| regex(closing)),
            tag: regex(r#"<(/?)([A-Za-z][A-Za-z0-9:_-]*)((?:\s(?:="[^"]*"|='[^']*'|[^<>])*?)?)(/?)>"#),
            light: regex(&LIGHT.join("|")),
            forum_tag: regex(r"(?i)\[/?(?:b|i|u|url|img|quote|color|size|code)(?:=[^\[\]]*)?\]"),
        }
    }

    /// `line` without its comments, scripts and styles, and their number.
    fn without_hidden(&self, line: &str) -> (String, usize) {
        let (mut out, mut count, mut done, mut from) = (String::new(), 0, 0, 0);
        // Once a kind has no closing left, none is looked for again.
        let mut may_close = [true; HIDDEN.len()];
        while let Some(found) = self.opening.captures_at(line, from) {
            let kind = found.iter().skip(1).position(|group| group.is_some()).unwrap_or(0);
            from = found.get_match().end();
            match may_close[kind].then(|| self.closings[kind].find_at(line, from)).flatten() {
                Some(closing) => {
                    out.extend([&line[done..found.get_match().start()], " "]);
                    (count, done, from) = (count + 1, closing.end(), closing.end());
                }
                None => may_close[kind] = false,
            }
        }
        (out + &line[done..], count)
    }

    /// `line` without markup, and how many pieces that was; `None` if it plainly has none. A line end stands where a
    /// block of text ended.
    pub fn strip(&self, line: &str) -> Option<(String, usize)> {
        if !line.contains(['<', '[', ']', '*', '&', '{', '#', '=']) && !line.contains("'''") {
            return None;
        }
        let (mut text, mut count) = self.without_hidden(line);
        let mut replace = |regex: &Regex, with: &dyn Fn(&Captures<'_>) -> Option<String>| {
            let replacer =
                |found: &Captures<'_>| with(found).inspect(|_| count += 1).unwrap_or_else(|| found[0].into());
            if let Cow::Owned(new) = regex.replace_all(&text, replacer) {
                text = new;
            }
        };
        let closing = self.tag.captures_iter(line).filter(|tag| !tag[1].is_empty());
        let closed = closing.filter_map(|tag| Some(tag.get(2)?.as_str())).collect();
        replace(&self.tag, &|tag| in_place_of(tag, &closed));
        replace(&self.light, &|found| Some(found.iter().skip(1).flatten().map(|group| group.as_str()).collect()));
        if line.contains("[/") {
            replace(&self.forum_tag, &|_| Some(String::new()));
        }
        Some(without_entities(&text).map_or((text, count), |decoded| (decoded, count + 1)))
    }
}
