//! Tests of parsing and matching. The fast ways to match are checked against the plain definitions.

use proptest::prelude::*;

use super::rule_file::{AgentSet, RuleFile};
use super::*;
use crate::url::UrlPath;
use crate::util::testing::{seeded, text_from};

const DIALECTS: [Dialect; 2] = [Dialect::Rfc9309, Dialect::Google];

fn matchers(body: &[u8], agent: &str, dialect: Dialect) -> [Matcher; 2] {
    let (robots, agent) = (Robots::new(body), Agent::new(agent).unwrap());
    [
        robots.parsed_robots(dialect, |parsed_robots| Matcher::new(parsed_robots, &agent)),
        robots.matcher(&agent, dialect),
    ]
}

/// Each case gives the verdict of both dialects, and runs through the scan and the index.
fn expect(agent: &str, cases: &[(&str, &str, [bool; 2])]) {
    for (body, path, verdicts) in cases {
        for (dialect, want) in DIALECTS.into_iter().zip(verdicts) {
            for matcher in matchers(body.as_bytes(), agent, dialect) {
                assert_eq!(matcher.allows(path), *want, "{dialect:?} {path} under {body:?}");
            }
        }
    }
}

fn expect_rules(cases: &[(&str, &str, [bool; 2])]) {
    for &(rules, path, verdicts) in cases {
        expect("AnyBot", &[(&format!("User-agent: *\n{rules}"), path, verdicts)]);
    }
}

#[test]
fn precedence() {
    expect_rules(&[
        ("Disallow: /a\nAllow: /a", "/a", [true, true]),
        ("Allow: /a\nDisallow: /a/b", "/a/b", [false, false]),
        ("Disallow: /a**\nAllow: /ab", "/ab", [false, false]),
        ("Disallow: /\nAllow: /$", "/", [true, true]),
        ("Disallow: /\nAllow: /$", "/?", [false, false]),
        ("Disallow: *.pdf$", "/a.pdf.pdf", [false, false]),
        ("Disallow: /a*ab$", "/ab", [true, true]),
        ("Disallow: /é\nAllow: /*xyz", "/éxyz", [false, false]),
        ("Disallow: /ab\nDisallow: /x/abc", "/x/ab", [true, true]),
        ("Disallow:\nDisallow: a", "/a", [true, true]),
    ]);
}

#[test]
fn where_the_dialects_differ() {
    expect_rules(&[
        ("Disallow: /b", "/%62", [false, true]),
        ("Disallow: /a%2Fb", "/a/b", [true, true]),
        ("Disallow: /go?to=/x", "/go?to=%2fx", [false, true]),
        ("Disallow: /*/x", "/go?to=%2Fx", [true, true]),
        ("Disallow: /a%2A", "/a*", [false, true]),
        ("Disallow: /", "/robots.txt", [true, false]),
        ("Disallow-AI: /a", "/a", [true, false]),
        ("Disallow /a:b", "/a:b", [false, true]),
        ("Disallow /a /b", "/a", [true, true]),
        ("Disalow /a", "/a", [false, false]),
        ("Disallow: /\nAllow: /a/index.html", "/a/", [false, true]),
    ]);
}

#[test]
fn groups() {
    expect("MJ12bot", &[("User-agent: mj12bot/1.0\nDisallow: /", "/", [false, true])]);
    expect(
        "Foo",
        &[
            ("Disallow: /\nUser-agent: Foo\n", "/", [true, true]),
            ("User-agent: *\nDisallow: /\nUser-agent: Foo\n", "/", [true, true]),
            ("User-agent: Foo\nCrawl-delay: 1\n\nUser-agent: Bar\rDisallow: /", "/", [false, false]),
            ("User-agent: Foo\nDisallow:\nUser-agent: Bar\nDisallow: /", "/", [true, true]),
            ("User-agent: Foo\nAllow: /a\nUser-agent: foo\nDisallow: /b", "/b", [false, false]),
            ("User-agent: FooBot\nDisallow: /", "/", [true, true]),
            ("\u{feff}user agent: * # all\nDISALLOW:/ # too", "/", [false, false]),
        ],
    );
}

#[test]
fn crawl_delay_belongs_to_the_latest_run_of_agents() {
    let body =
        b"User-agent: a\nCrawl-delay: 5\nUser-agent: b\nCrawl-delay: 0.5\nCrawl-delay: -9\nCrawl-delay: 2\n\
                 User-agent: c\nDisallow:\nUser-agent: *\nCrawl-delay: 9\n";
    let delay = |agent| matchers(body, agent, Dialect::Rfc9309)[0].crawl_delay();
    assert_eq!(["a", "b", "c", "d"].map(delay), [Some(5.0), Some(2.0), None, Some(9.0)]);
}

#[test]
fn a_line_that_the_limit_cuts_is_dropped() {
    let body = "User-agent: *\nDisallow: /ab\n";
    let utf16: Vec<u8> = format!("\u{feff}{body}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (body, whole_line) in [(body.as_bytes(), body.len() - 1), (&utf16, utf16.len() - 2)] {
        let allows = |limit| {
            Robots::with_limit(body, limit).matcher(&Agent::default(), Dialect::Rfc9309).allows("/ab")
        };
        assert_eq!([allows(whole_line - 1), allows(whole_line)], [true, false]);
    }
}

#[test]
fn the_first_of_equal_rules_is_reported_as_written() {
    for matcher in matchers(b"User-agent: *\r\n\r\ndisallow:/%61\r\nDisallow: /a", "*", Dialect::Rfc9309) {
        let rule = matcher.rules().get(matcher.decide(UrlPath::new(b"/a"), &mut Vec::new()).rank).unwrap();
        assert_eq!((rule.to_string().as_str(), rule.line()), ("Disallow: /%61", 3));
    }
}

/// Matching by the definition, with backtracking.
fn glob(pattern: &[u8], path: &[u8]) -> bool {
    match pattern {
        [] => true,
        [b'$'] => path.is_empty(),
        [b'*', rest @ ..] => (0..=path.len()).any(|skip| glob(rest, &path[skip..])),
        [first, rest @ ..] => path.first() == Some(first) && glob(rest, &path[1..]),
    }
}

fn file() -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &["a", "b", "ab", "/", "*", "*", "$", "?", "%2F", "%61", "é", "index.html"];
    let rule = (
        any::<bool>(),
        prop::sample::select(&["/", "/", "/*", "*", "/a*", "/index.htmlindex.html"][..]),
        text_from(PIECES, 0..6),
    )
        .prop_map(|(allow, start, rest)| {
            format!("{}: {start}{rest}\n", if allow { "Allow" } else { "Disallow" })
        });
    prop_oneof![prop::collection::vec(rule.clone(), 0..8), prop::collection::vec(rule, 100..250)]
        .prop_map(|rules| format!("User-agent: *\n{}", rules.concat()))
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_automata_equal_the_scan(
        body in file(),
        padding in prop_oneof![Just(0), 115..135usize],
        paths in prop::collection::vec(text_from(&["a", "b", "/", "?", "%2F", "%2f", "%61", "%C3%A9", "$", "*", "index.html"], 0..9), 40),
    ) {
        for dialect in DIALECTS {
            let [scan, indexed] = matchers(body.as_bytes(), "*", dialect);
            let [compact, _] = matchers(body.as_bytes(), "*", dialect);
            compact.index_after(1000, &1.into());
            for path in &paths {
                let text = format!("/{}{path}", "z".repeat(padding));
                let path = UrlPath::new(text.as_bytes());
                let want = scan.rules().iter().find(|&rule| scan.rule_matches(rule, path));
                for matcher in [&scan, &indexed, &compact] {
                    let rank = matcher.decide(path, &mut Vec::new()).rank;
                    prop_assert_eq!(rank, want.map_or(rules::NO_RULE, |rule| rule.rank()), "{:?} {}", dialect, text);
                }
            }
        }
    }

    #[test]
    fn paths_searched_together_equal_the_scan(
        body in file(),
        paths in prop::collection::vec(text_from(&["a", "b", "/", "?", "%C3%A9", "index.html"], 0..30), 0..2 * BATCH_SIZE),
        between in prop::sample::select(vec![&b""[..], b"\n", b"\xFF\xFF"]),
    ) {
        let (mut buffer, mut places) = (Vec::new(), Vec::new());
        for path in &paths {
            places.push((buffer.len() as u32, 1 + path.len() as u32));
            buffer.extend([b"/", path.as_bytes(), between].concat());
        }
        let paths: Vec<_> = places.iter().map(|&(start, length)| PathIn { buffer: &buffer, start, length, is_clean: true }).collect();
        for dialect in DIALECTS {
            let [scan, _] = matchers(body.as_bytes(), "*", dialect);
            let want: Vec<_> = paths.iter().map(|path| scan.decide(path.path(), &mut Vec::new())).collect();
            for engine in PrefixEngine::ALL.map(Some).into_iter().chain([None]) {
                let matcher = Matcher::of_rules(scan.rules().clone(), dialect);
                if let Some(engine) = engine {
                    matcher.build_index(engine);
                }
                let mut got = vec![Verdict::OPEN; want.len()];
                Lockstep::new(&mut got).decide(&matcher, paths.iter().copied().enumerate());
                prop_assert_eq!(&got, &want, "{:?}", engine);
            }
        }
    }

    #[test]
    fn every_way_to_select_groups_gives_the_rules_of_the_definition(
        text in text_from(
            &["\nUser-agent: ", "\nUser-agent: a", "\nUser-agent: *", "\nDisallow: /", "\rallow /", "\nCrawl-delay: 1", "A", "b", "1", " ", "/", "#", "é"],
            0..24,
        ),
    ) {
        let robots = Robots::new(&text);
        let names = ["a", "*", "a1", "b,a", "a b", "ab,b"];
        let specs = DIALECTS.map(|dialect| names.map(|name| AgentSpec { agent: Agent::new(name).unwrap(), dialect }));
        let agent_set = AgentSet::new(specs.concat(), Vec::new(), false);
        let (eager, lazy) = (RuleFile::for_agents(text.as_bytes(), DEFAULT_LIMIT, &agent_set), RuleFile::new(robots.clone()));
        let compiled = eager.compiled(&agent_set);
        for (position, spec) in agent_set.agents.iter().enumerate() {
            let want = robots.parsed_robots(spec.dialect, |parsed| {
                let lines_where = |is_wanted: &dyn Fn(&[u8]) -> bool| -> Vec<_> {
                    parsed.agents.iter().filter(|agent| is_wanted(agent.line.value)).collect()
                };
                let names = |value: &[u8], token: &str| {
                    agent::leading_token(value, spec.dialect).eq_ignore_ascii_case(token.as_bytes())
                        || (spec.dialect == Dialect::Rfc9309 && value.eq_ignore_ascii_case(token.as_bytes()))
                };
                let mut named = spec.agent.tokens().iter().map(|token| lines_where(&|value| names(value, token)));
                let star = lines_where(&|value| agent::is_star(value, spec.dialect));
                Matcher::of_selection(parsed, &parsed.selection_of(named.find(|lines| !lines.is_empty()).unwrap_or(star)))
            });
            let of_set = &compiled.ruleset(compiled.choice(position).ruleset as usize).unwrap().matcher;
            for got in [of_set, lazy.matcher_for(spec), &robots.matcher(&spec.agent, spec.dialect)] {
                prop_assert_eq!((got.rules(), got.crawl_delay()), (want.rules(), want.crawl_delay()), "{:?}", spec);
            }
        }
    }

    #[test]
    fn greedy_matching_equals_backtracking(pattern in "[/*][ab*]{0,6}[$]?", paths in prop::collection::vec("/[ab]{0,7}", 30)) {
        for path in paths {
            let (pattern, path) = (pattern.as_bytes(), path.as_bytes());
            prop_assert_eq!(pattern::Pattern(pattern).matches(path), glob(pattern, path));
        }
    }

    #[test]
    fn any_bytes_give_the_same_verdict_by_scan_and_index(
        lines in prop::collection::vec((0..5usize, prop::collection::vec(any::<u8>(), 0..12)), 0..20),
        mark in prop::sample::select(vec![&b""[..], b"\xEF\xBB", b"\xFF\xFE", b"\xFE\xFF"]),
        url in prop::collection::vec(any::<u8>(), 0..6),
    ) {
        let starts = ["\nUser-agent: *\n", "\nDisallow: /", "\rAllow:*", "\nCrawl-delay:", ""];
        let mut body = mark.to_vec();
        for (start, rest) in lines {
            body.extend(starts[start].bytes().chain(rest));
        }
        let url = [&b"/"[..], &url].concat();
        for dialect in DIALECTS {
            let [scan, indexed] = matchers(&body, "*", dialect);
            prop_assert_eq!(scan.allows(&url), indexed.allows(&url));
        }
    }
}
