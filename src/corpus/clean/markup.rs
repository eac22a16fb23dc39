//! Strips markup, addresses and handles. What might be text stays: `a < b`, `<unk>`, `[b]`, `AT&T`.

use std::borrow::Cow;

use foldhash::HashSet;
use regex::{Captures, Regex};

use super::{Report, Rule};

/// HTML's elements that lie within a run of text.
const INLINE: &str =
    "a abbr b bdi bdo big cite code del em font i ins kbd mark nobr q small span strike strong sub sup tt u wbr";
/// Those that part runs of text.
const BLOCKS: &str = "article aside blockquote body button caption center dd div dl dt figcaption figure footer form h1 h2 h3 \
                      h4 h5 h6 head header hr html iframe li main nav noscript ol option p pre section table tbody td \
                      tfoot th thead title tr ul";
/// Those that part words, but often not sentences.
const SPACING: &str = "br img input";

pub struct Markup {
    /// Comments, scripts, styles and declarations, which go with all that they hold.
    hidden: Regex,
    tag: Regex,
    /// Markdown's and wikis' links and emphasis. The text that is shown is in the one group that takes part.
    light: Regex,
    forum_tag: Regex,
    address: Regex,
    handle: Regex,
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known.eq_ignore_ascii_case(name))
}

impl Markup {
    pub fn new() -> Self {
        let regex = |pattern: &str| Regex::new(pattern).expect("the patterns are valid");
        // Text in a script without spaces may follow an address at once, so only Latin letters belong to it.
        let url = r#"(?i-u:\b(?:(?:https?|ftp)://|www\.))(?:[[!-~\p{Latin}]--[<>"()]]|\([!-'*-~]*\))*(?:[\p{Latin}0-9/=_#-]|\([!-'*-~]*\))"#;
        let mail = r"(?-u:\b(?:mailto:)?[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}\b)";
        Self {
            hidden: regex(
                r"(?is)<!--.*?-->|<script\b[^<>]*>.*?</script\s*>|<style\b[^<>]*>.*?</style\s*>|<!doctype[^<>]*>|<\?xml[^<>]*>",
            ),
            tag: regex(r#"<(/?)([A-Za-z][A-Za-z0-9:_-]*)((?:\s(?:[^<>"]|"[^"<]*")*?)?)(/?)>"#),
            light: regex(concat!(
                r"!\[[^\[\]]*\]\([^()\s]+\)|\[([^\[\]]+)\]\((?:https?://|www\.|/|#)[^()\s]*\)",
                r"|\[\[(?:[^\[\]|]*\|)?([^\[\]|]+)\]\]|(?-u:\B)\*\*([^*\s](?:[^*]*[^*\s])?)\*\*(?-u:\B)"
            )),
            forum_tag: regex(r"(?i)\[/?(?:b|i|u|url|img|quote|color|size|code)(?:=[^\[\]]*)?\]"),
            address: regex(&format!(r" ?(?:\((?:{url}|{mail})\)|<(?:{url}|{mail})>|{url}|{mail})")),
            handle: regex(r"(?:^(?:RT )?|[ \t\n(])@[A-Za-z_][A-Za-z0-9_]*(?:['’]s|:|\p{Latin}*)"),
        }
    }

    /// What takes the place of a tag: `None` if it may be text. `closed` has the names that its line closes.
    fn in_place_of(tag: &Captures<'_>, closed: &HashSet<&str>) -> Option<&'static str> {
        let (name, attributes) = (&tag[2], tag[3].trim());
        let is_sure = attributes.contains('=') || !tag[1].is_empty() || !tag[4].is_empty() || closed.contains(name);
        match () {
            // Sentence markers.
            () if name.eq_ignore_ascii_case("s") => None,
            () if !is_sure && !attributes.is_empty() => None,
            // As in "a<b or c=d>e", where no attribute has a value.
            () if attributes
                .split_once('=')
                .is_some_and(|(first, value)| first.trim().contains(' ') && !value.contains(['"', '\''])) =>
            {
                None
            }
            () if is_among(INLINE, name) => Some(""),
            () if is_among(BLOCKS, name) => Some("\n"),
            () => (is_sure || is_among(SPACING, name)).then_some(" "),
        }
    }

    /// `line` without what the rules that are not to `skip` remove. A line end stands where a block of text ended.
    pub fn strip<'a>(&self, line: &'a str, skip: &[Rule], report: &mut Report) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(line);
        let mut replace =
            |text: &mut Cow<'_, str>, rule, regex: &Regex, with: &dyn Fn(&Captures<'_>) -> Option<String>| {
                let replacer = |found: &Captures<'_>| {
                    with(found).inspect(|_| report.add(rule, 1)).unwrap_or_else(|| found[0].into())
                };
                if let Cow::Owned(new) = regex.replace_all(text, replacer) {
                    *text = new.into();
                }
            };
        let (nothing, mut has_entities) = (|_: &Captures<'_>| Some(String::new()), false);
        if !skip.contains(&Rule::Markup) && line.contains(['<', '[', '*', '&']) {
            replace(&mut text, Rule::Markup, &self.hidden, &|_| Some(" ".into()));
            let closing = self.tag.captures_iter(line).filter(|tag| !tag[1].is_empty());
            let closed = closing.filter_map(|tag| Some(tag.get(2)?.as_str())).collect();
            replace(&mut text, Rule::Markup, &self.tag, &|tag| Self::in_place_of(tag, &closed).map(String::from));
            let shown =
                |found: &Captures<'_>| Some(found.iter().skip(1).flatten().map(|group| group.as_str()).collect());
            replace(&mut text, Rule::Markup, &self.light, &shown);
            if text.contains("[/") {
                replace(&mut text, Rule::Markup, &self.forum_tag, &nothing);
            }
            if let Cow::Owned(decoded) = html_escape::decode_html_entities(&text) {
                (has_entities, text) = (decoded != text, decoded.replace(['\r', '\0'], " ").into());
            }
        }
        if !skip.contains(&Rule::Urls) && (text.contains(['@', '/']) || text.contains("ww.") || text.contains("WW.")) {
            replace(&mut text, Rule::Urls, &self.address, &nothing);
        }
        if !skip.contains(&Rule::Handles) && text.contains('@') {
            let before = |found: &Captures<'_>| Some(found[0].chars().take(1).filter(|c| "\n(".contains(*c)).collect());
            replace(&mut text, Rule::Handles, &self.handle, &before);
        }
        report.add(Rule::Markup, has_entities.into());
        text
    }
}
