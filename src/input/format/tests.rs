//! Property tests of each parser on scrambled input. A parser never panics, and its records do not depend on
//! how the input is cut up or on which fields are wanted.

use std::io::{self, Read};

use proptest::prelude::*;

use super::record::WantedFields;
use super::sample::SAMPLE_SIZE;
use super::{Batch, Batches, FORMATS, ReadOptions, RecordBuffer};
use crate::input::io::Input;
use crate::util::pipeline::ChunkSource;
use crate::util::testing::{seeded, text_from};

const ALL: WantedFields = WantedFields {
    referer: true,
    forwarded_for: true,
    weight: true,
    duration: true,
    content_type: true,
    digest: true,
    hop_path: true,
    via: true,
    redirect: true,
    usage: true,
    line: true,
    time: true,
    fetch_start: true,
    ip: true,
    status: true,
    user_agent: true,
    directives: true,
    cells: true,
};

/// A reader that gives at most the stated number of bytes at a time.
struct Dribble<'a>(&'a [u8], usize);

impl Read for Dribble<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(self.1 as u64).read(into)
    }
}

/// Each record's URL or flaw and the rest of it, and the error that ended the input, if any. The first
/// part comes at once, and the second `step` bytes at a time.
fn read(
    [first, second]: [&str; 2],
    step: usize,
    options: ReadOptions,
) -> (Vec<(String, String)>, Option<String>) {
    let inputs = vec![Input::stream("test", first.as_bytes().chain(Dribble(second.as_bytes(), step)))];
    let (wanted, mut batches) =
        (options.wanted, Batches::new(inputs, ReadOptions { chunk_size: step, ..options }));
    let (mut batch, mut buffer, mut found, mut line) =
        (Batch::default(), RecordBuffer::default(), Vec::new(), 1);
    let mut run = || -> crate::util::error::Result<()> {
        while batches.next(&mut batch)? {
            let mut records = batch.parse(wanted, &mut buffer)?;
            records.number_lines(&mut line);
            for at in 0..records.len() {
                let (url, fields) =
                    (records.url(at).map(|url| url.bytes.escape_ascii().to_string()), records.fields(at));
                let cells: Vec<_> = records.cells(at).collect();
                let values = (
                    fields.time,
                    fields.ip,
                    fields.status,
                    fields.user_agent,
                    fields.referer,
                    fields.directives,
                    cells,
                );
                found.push((
                    format!("{url:?}"),
                    format!("{} {} {values:?}", records.line(at), records.raw(at).escape_ascii()),
                ));
            }
        }
        Ok(())
    };
    let error = run().err().map(|error| error.to_string());
    (found, error)
}

/// `start` holds one sound record. Blank lines put `rest` past the sample, where it really arrives
/// in pieces.
fn check(options: &ReadOptions, [start, rest, end]: [&str; 3], step: usize) {
    let all = ReadOptions { wanted: ALL, ..options.clone() };
    let padded = format!("{start}{}{}\n", "\n".repeat(16), " ".repeat(SAMPLE_SIZE));
    let parts = [padded.as_str(), &[rest, end].concat()];
    let (whole, error) = read(parts, 1 << 20, all.clone());
    assert_eq!(error, None);
    assert!(whole[0].0.contains("/first"), "{whole:?}");
    assert_eq!(read(parts, step, all), (whole.clone(), None));

    // With no fields wanted, the parsers take their fast paths.
    let (bare, error) = read(parts, step, options.clone());
    let urls = |records: Vec<(String, String)>| records.into_iter().map(|(url, _)| url).collect::<Vec<_>>();
    assert_eq!((urls(bare), error), (urls(whole), None));
}

fn forced(name: &str) -> ReadOptions {
    ReadOptions {
        format: Some(FORMATS.iter().find(|format| format.name == name).unwrap()),
        ..ReadOptions::default()
    }
}

macro_rules! scrambled {
    ($($test:ident: $options:expr, $start:expr, $pieces:expr, $end:expr;)*) => {
        proptest! {
            #![proptest_config(seeded(128))]
            $(
                #[test]
                fn $test(rest in text_from(&$pieces, 0..40), step in 5..40usize) {
                    check(&$options, [$start, &rest, $end], step);
                }
            )*
        }
    };
}

scrambled! {
    list: forced("list"), "URL\n/first\n",
        ["https://a.example/", "\n", "\r", "\t", " #", "\"", "\u{a0}", "\0", "+", "a.example", ","], "";
    clf: forced("clf"), "::1 - - [01/Jan/2026:00:00:05 +0000] \"GET /first HTTP/1.1\" 200 3\n",
        ["\n::1 - - [01/Jan/2026:00:00:05 +0000] \"GET /", "\" 200 3", " \"", "\\", "\\x2", "\r", "é", " 1 - - 3ms"], "";
    w3c: forced("w3c"), "#Fields: cs-uri-stem sc-status\n/first 200\n",
        ["\n#Fields: cs-uri-stem cs(User-Agent)\n", "\n#Fields: x-host-header cs-uri-stem\n", "\n/a", " ", "\t", "\"", "%2520", "+", "#", "\r"], "";
    alb: ReadOptions { layout: Some("alb"), ..ReadOptions::default() }, "2026-01-01T00:00:05Z a ::1:1 - 0 0 0 200 200 1 1 \"GET http://a.example/first HTTP/1.1\"\n",
        ["\nh2 2026-01-01T00:00:05Z a ::1:1 - 0 0 0 200 200 1 1 \"", "GET http://a.example/", "\"", " ", "\\", "- "], "";
    heritrix: forced("heritrix"), "2026-01-01T00:00:05Z 200 1 http://a.example/first -\n",
        ["\n2026-01-01T00:00:05Z -1 - ", "dns:a", " ", " - - - #1 ", "20260101000005100", "+", "é"], "";
    scrapy: forced("scrapy"), "DEBUG: Crawled (200) <GET http://a.example/first>\n",
        ["\n2026-01-01 00:00:05 [a] DEBUG: ", "Crawled (200) ", "Retrying ", "Redirecting (1) to ", "<GET /a", "<", ">", " from ", "): 5"], "";
    cdx: forced("cdx"), " CDX a b\n/first -\n",
        ["\n CDX b a\n", "\n CDX s\n", "\n", "/a", " ", "20260101000005", " {\"url\":\"/b\"}", "\r", "CDX "], "";
    json_lines: forced("json"), "{\"url\":\"/first\"}\n",
        ["\n{\"url\":\"", "\n{\"request\":{\"uri\":\"/", "\"}", "}", "\\", "\\ud83d", "\\u00", "é", "\",\"ts\":1767225605", "["], "";
    json_wrapper: forced("json"), "{\"records\":[\n{\"url\":\"/first\"},\n",
        ["{\"url\":\"/a\\\"]\"}", "],\"a\":{\"b\":[1]},\"records\":[", "]}\n{\"n\":7}{\"records\":[", "],\"c\":[", ",", "\r\n", "7,", " "], "]}";
    ltsv: forced("ltsv"), "uri:/first\tstatus:200\n",
        ["\nuri:/", "\nreq:GET /", "\t", "host:", "::1", "ua:", "time:[", "]", "\\x2", "\"", " ", "é"], "";
    logfmt: forced("logfmt"), "uri=/first status=200\n",
        ["\nuri=/", "\npath=\"/", " method=GET", " host=", "a.example", "\"", "\\", "=", " ", "\t", "é"], "";
    json_array: forced("json"), "[\n{\"url\":\"/first\"},\n",
        ["{\"url\":\"/a\\\"]\"}", "\"/b\\\\\"", ",", "\r\n", "7,", "{\"a\":[{}]}", " ", "{\"url\":\r\"/c\"}"], "]";
    csv: forced("csv"), "Title,URL,Status\n,/first,200\n",
        [",", "\"", "\"\"", "\n", "\r\n", "\r", "/a", "https://a.example/", "x", "#", " ", "\u{feff}", "200"], "";
    sitemap: forced("sitemap"), "<urlset><url><loc>/first</loc></url>\n",
        ["<url><loc>/a&amp;&#x41;&b</loc></url>", "<url><loc><![CDATA[/]]]></loc></url>", "<!-- - -->", "\r\n", "<a b='>'/>", "&", "<url><loc/></url>", "<?a?>"], "</urlset>";
    warc: forced("warc"), "WARC/1.0\nWARC-Type: response\nWARC-Target-URI: /first\nContent-Length: 0\n\n",
        ["WARC/1.1\r\nWARC-Type: response\r\nContent-Length: 46\r\n\r\nHTTP/2 200\r\n\r\n<meta name=robots content=none>\n",
         "WARC/1.0\nWARC-Type: response\nContent-Length: 42\n\nHTTP/1.1 200\nTransfer-Encoding:chunked\n\n9\n",
         "WARC/1.0\nWARC-Type: request\nContent-Length: 5\n\nWARC/", "\r\n"], "";
    envelopes: ReadOptions::default(), "a.log:Jan  1 00:00:05 web a: ::1 - - [01/Jan/2026:00:00:05 +0000] \"GET /first\" 200 3\n",
        ["\na.log:", "Jan  1 00:00:05 ", "a: ", "::1 - - [01/Jan/2026:00:00:05 +0000] \"GET /", "\" 200 3", "<1>", "\n", ":"], "";
    template: ReadOptions { log_format: Some("%a %t \"%r\" %>s %U%q".into()), ..ReadOptions::default() },
        "::1 [01/Jan/2026:00:00:05 +0000] \"GET /first\" 200 /\n",
        ["\n::1 [01/Jan/2026:00:00:05 +0000] \"", "GET /", "\" 200 ", "\\", "\"", "?", "%", " ", "["], "";
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn detection_does_not_depend_on_the_pieces(
        text in text_from(&["url", "https://a.example/", "a.example", "/a", ",", ";", "\t", "\"", "\n", "\n", "\r", "#", " ", "1", "[", "{", "sep="], 0..40),
        step in 1..30usize,
    ) {
        let options = ReadOptions { wanted: ALL, ..ReadOptions::default() };
        prop_assert_eq!(read([&text, ""], step, options.clone()), read([&text, ""], 1 << 20, options));
    }

    #[test]
    fn any_template_is_read_or_refused(
        template in text_from(&["$", "${", "}", "%", "%{", "request", "uri", "r", "t", "U", "q", "^", "é", "\\", " ", "%Y"], 0..10),
    ) {
        let options = ReadOptions { log_format: Some(template), wanted: ALL, ..ReadOptions::default() };
        let (records, error) = read(["GET /a\n", ""], 9, options);
        prop_assert!(error.map_or(records.len() == 1, |error| error.contains("--log-format")));
    }
}
