//! Writes lines for a web server's configuration that refuse some crawlers by their names.
//!
//! An administrator must be able to review the lines before pasting them. So each name stands in plain
//! text on a line of its own, within a short regular expression that says where in the User-Agent
//! header the name counts.

use std::fmt;
use std::str::FromStr;

use crate::bots::NameKind;
use crate::util::error::{Error, Result};

/// Every snippet starts with this text, by which a later run recognises a file that it may overwrite.
const FIRST_WORDS: &str = "# crawlsift";
/// Apache limits the length of a directive, so a long list of names is divided among several.
const MAX_PATTERNS_PER_APACHE_IF: usize = 25;

/// A web server that block rules can be written for.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Server {
    /// For a `server` block.
    Nginx,
    /// For Apache 2.4's `<VirtualHost>` or `.htaccess`.
    Apache,
    /// For a site's block in a Caddyfile.
    Caddy,
}

impl FromStr for Server {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        [Self::Nginx, Self::Apache, Self::Caddy]
            .into_iter()
            .find(|server| server.to_string().eq_ignore_ascii_case(name))
            .ok_or_else(|| Error::setting(format!("the server {name:?} is not nginx, apache or caddy")))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nginx => "nginx",
            Self::Apache => "apache",
            Self::Caddy => "caddy",
        })
    }
}

/// A name to refuse.
#[derive(Clone, Copy)]
pub(crate) struct BlockedName<'a> {
    /// The product token or phrase that the crawler sends.
    pub(crate) token: &'a str,
    /// Whether the log shows a suffix directly after the name. See [`has_suffixed_name`].
    pub(crate) is_suffixed: bool,
}

/// Whether a header has a suffix directly after one of its bot's `tokens`, such as a version in
/// `TeaBot_version_2` or an id in `TeaBot-7e8d3f`.
///
/// A rule normally requires the name to end, so that a block on SemrushBot spares SemrushBot-BA. For a
/// crawler that is seen to add a suffix, such a rule would never match.
pub(crate) fn has_suffixed_name(user_agent: &[u8], tokens: &[String]) -> bool {
    let mut next_bytes = tokens.iter().flat_map(|token| {
        let starts = 0..(user_agent.len() + 1).saturating_sub(token.len());
        let found =
            starts.filter(|&start| user_agent[start..][..token.len()].eq_ignore_ascii_case(token.as_bytes()));
        found.map(|start| user_agent.get(start + token.len()))
    });
    // Only the first mention counts. A later one is usually part of the crawler's URL.
    matches!(next_bytes.next(), Some(Some(b'_' | b'.' | b'-')))
}

/// Whether the start of a file shows it to be a snippet from this or an earlier release.
pub(crate) fn is_snippet(start: &[u8]) -> bool {
    start.starts_with(FIRST_WORDS.as_bytes()) || start.starts_with(b"# Answers 403 to crawlers")
}

/// A snippet that answers 403 to a client with one of these names, unless it asks for `/robots.txt`.
///
/// Each server tests the path as it was requested, since a site may rewrite robots.txt to a script.
pub(crate) fn snippet(server: Server, mut names: Vec<BlockedName<'_>>) -> String {
    names.retain(|name| !name.token.trim().is_empty());
    names.sort_by_cached_key(|name| (name.token.to_ascii_lowercase(), !name.is_suffixed, name.token));
    names.dedup_by(|a, b| a.token.eq_ignore_ascii_case(b.token));
    let patterns: Vec<String> = names.iter().flat_map(|name| name.patterns(server)).collect();
    if patterns.is_empty() {
        return format!("{FIRST_WORDS} found no crawler to refuse.\n");
    }
    let (placement, rules) = match server {
        Server::Nginx => {
            ("Include it in the server block, before any rewrite or return.", nginx_rules(&patterns))
        }
        Server::Apache => (
            "Include it in the <VirtualHost>. In .htaccess it needs AllowOverride AuthConfig.",
            apache_rules(&patterns),
        ),
        Server::Caddy => ("Import it once, as the first line of the site's block.", caddy_rules(&patterns)),
    };
    format!(
        "{FIRST_WORDS}: answers 403 to the crawlers named below, but lets them read /robots.txt.\n\
         # {placement}\n\
         # The signs around each name keep it from matching inside another name or a URL.\n\
         {rules}"
    )
}

fn nginx_rules(patterns: &[String]) -> String {
    let mut rules = "set $crawlsift 0;\n".to_owned();
    for pattern in patterns {
        rules += &format!("if ($http_user_agent ~* \"{pattern}\") {{ set $crawlsift 1; }}\n");
    }
    rules += "if ($request_uri ~ \"^/robots\\.txt($|\\?)\") { set $crawlsift 0; }\n";
    rules + "if ($crawlsift) { return 403; }\n"
}

fn apache_rules(patterns: &[String]) -> String {
    let mut rules = String::new();
    for some in patterns.chunks(MAX_PATTERNS_PER_APACHE_IF) {
        let tests: Vec<_> =
            some.iter().map(|pattern| format!("    %{{HTTP_USER_AGENT}} =~ m#{pattern}#i")).collect();
        rules += "<If \"%{THE_REQUEST} !~ m#^[A-Z]+ /robots\\.txt[? ]# && ( \\\n";
        rules += &tests.join(" || \\\n");
        rules += " )\">\n    Require all denied\n</If>\n";
    }
    rules
}

fn caddy_rules(patterns: &[String]) -> String {
    let mut rules = "map {header.User-Agent} {crawlsift} {\n".to_owned();
    for pattern in patterns {
        rules += &format!("\t`~(?i){pattern}` refuse\n");
    }
    rules += "}\n@crawlsift {\n\tvars {crawlsift} refuse\n\tnot vars {http.request.orig_uri.path} /robots.txt\n}\n";
    rules + "handle @crawlsift {\n\trespond 403\n}\n"
}

impl BlockedName<'_> {
    /// Regular expressions that match the name in any letter case. The less distinctive a name is, the
    /// fewer the places in a header where it counts.
    fn patterns(&self, server: Server) -> Vec<String> {
        let token = self.token.trim();
        let name = escape(token);
        // The name is not the start of a longer name or of an e-mail address.
        let end = if self.is_suffixed { r"([^a-z@]|$)" } else { r"([^\w.@-]|$)" };
        match NameKind::of(token.as_bytes()) {
            // A name like GPTBot counts anywhere, except within a word or a URL, or after "like".
            NameKind::Distinct => {
                // Caddy's regular expressions have no look-behind.
                let start = if server == Server::Caddy {
                    r"(^|[^a-z./@_ +-]|([^e]|[^k]e)[ +])"
                } else {
                    r"(?<![a-z./@_-])(?<!like[ +])"
                };
                vec![format!("{start}{name}{end}")]
            }
            // A name of several words counts unless it is the end of a longer phrase.
            NameKind::Phrase => vec![format!("(^|[^a-z ]) *{name}{end}")],
            // An ordinary word counts at the start, after "compatible", or with a version in a
            // browser's header. Elsewhere it may be a phone's model.
            NameKind::Plain => vec![
                format!(r"^([^(]*/.*compatible\W+(\w+ )?)?{name}{end}"),
                format!(r"^Mozilla/.*[ ;(+]{name}/v?\d"),
            ],
            // A word such as "bot" counts only if no other word is before it.
            NameKind::Generic => vec![
                format!(r"^([^(]*/.*compatible\W+)?{name}{end}"),
                format!(r"^Mozilla/(.*/)?[\w.]+\W+{name}(/v?\d|\W*$)"),
            ],
        }
    }
}

/// Escapes every character that has a meaning in a regular expression or a configuration file.
fn escape(name: &str) -> String {
    let mut escaped = String::new();
    for c in name.chars() {
        match c {
            '.' => escaped += r"\.",
            '-' | '_' | ' ' => escaped.push(c),
            _ if c.is_ascii_alphanumeric() || !c.is_ascii() => escaped.push(c),
            _ => escaped += &format!(r"\x{:02x}", u32::from(c)),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocked(token: &str, is_suffixed: bool) -> BlockedName<'_> {
        BlockedName { token, is_suffixed }
    }

    /// Whether the patterns for `name`, as the audit would write them after seeing `logged`, match `header`.
    fn refuses(name: &str, logged: &str, header: &str) -> bool {
        let name = blocked(name, has_suffixed_name(logged.as_bytes(), &[name.to_owned()]));
        let results = [Server::Nginx, Server::Caddy].map(|server| {
            let matches = |pattern: &String| {
                fancy_regex::Regex::new(&format!("(?i){pattern}")).unwrap().is_match(header).unwrap()
            };
            name.patterns(server).iter().any(matches)
        });
        assert_eq!(results[0], results[1], "the servers differ on {header}");
        results[0]
    }

    #[test]
    fn a_name_counts_only_where_it_names_the_client() {
        for (name, header, want) in [
            ("GPTBot", "Mozilla/5.0 (KHTML, like Gecko; compatible; gptbot/1.2; +https://a.example/)", true),
            ("GPTBot", "OtherBot/1.0 (+https://a.example/gptbot; gptbot@a.example)", false),
            ("Bytespider", "Mozilla/5.0 (Linux; Android 5.0) Mobile Safari/537.36; Bytespider", true),
            ("Twitterbot", "TelegramBot (like TwitterBot)", false),
            ("SemrushBot", "Mozilla/5.0 (compatible; SemrushBot-BA)", false),
            ("oBot", "Mozilla/5.0 (compatible; oBot/2.3)", true),
            ("oBot", "Mozilla/5.0 (compatible; UptimeRobot/2.0)", false),
            ("web spider", "web spider/1.0", true),
            ("web spider", "Sogou web spider/4.0", false),
            ("spider", "Mozilla/5.0 (compatible; Sogou web spider/4.0)", false),
            ("bot", "bot/1.0", true),
            ("bot", "Mozilla/5.0 (Linux; Android 6.0; M bot 51) Chrome/131.0", false),
            ("Yeti", "Mozilla/5.0 (Linux; Android 9; Yeti) Chrome/131.0", false),
            ("heritrix", "Mozilla/5.0 (compatible; heritrix/3.4)", true),
            ("heritrix", "Arquivo-web-crawler (compatible; heritrix/3.4)", false),
            ("tealeaf", "Mozilla/5.0 (X11; Linux x86_64) Safari/537.36 tealeaf/1.0", true),
            ("Sosospider", "Sosospider+(+http://a.example/)", true),
            ("PiplBot", "Mozilla/5.0+(compatible;+PiplBot;+http://a.example/)", true),
            ("TeaBot", "Mozilla/5.0%20(compatible;%20TeaBot/1.0)", true),
            ("TeaBot", "Mozilla/5.0 Safari/537.22 +TeaBot", true),
            ("TeaBot", "Reader/1.0+(like+TeaBot;+teabot@a.example)", false),
            ("Tea_bot", "Tea_bot_version_0.1_(https://a.example/)", true),
            ("Ann's Tea Crawler", "Ann's Tea Crawler (+https://a.example/)", true),
            ("Tea::Leaf::Crawler", "Tea::Leaf::Crawler/0.01", true),
            ("amazon-kendra", "amazon-kendra-customer-id-7e8d3f", true),
            ("Jeeves", "Mozilla/2.0 (compatible; Ask Jeeves/Teoma)", true),
            ("TeaBot", "TeaBot-2", false),
            ("tealeaf", "DoCoMo/2.0 P900i(c100;TB) (compatible; tealeaf/mobile)", true),
            ("crawler", "Mozilla/5.0 (X11; Linux x86_64) Safari/537.36 crawler", true),
            ("spider", "Mozilla/5.0 (Linux; Android 9; Spider) Chrome/131.0", false),
            ("Mail.RU_Bot", "Mailxru_Bot/2.0", false),
            ("a|.*\"$x{1}\\`#", "a|.*\"$x{1}\\`#/1.0", true),
            ("a|.*\"$x{1}\\`#", "a", false),
        ] {
            let logged = if want { header } else { name };
            assert_eq!(refuses(name, logged, header), want, "{name} in {header}");
        }
    }

    #[test]
    fn the_order_and_case_of_repeated_names_do_not_show() {
        let rules =
            |names: &[&str]| snippet(Server::Nginx, names.iter().map(|name| blocked(name, false)).collect());
        assert_eq!(rules(&["bBot", "aBot", "", "abot"]), rules(&["abot", "aBot", "bBot"]));
        assert_eq!(rules(&["bBot", "aBot", "abot"]).matches("$http_user_agent").count(), 2);
    }
}
