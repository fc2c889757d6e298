use super::{FIELDS, assert_refused, assert_rows, check, filtered, urls};

const TWO: [&str; 2] = ["https://a.example/1", "https://a.example/2,3"];

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let tables = [
        "Title,URL\nOne,@1\n\"Two\r\n\"\"2\"\"\",\"@2\"",
        "sep=;\nTitle;ADDRESS\rOne;@1\r;\r\rTwo;@2\r",
        "Report,https://a.example/,\n,,\nTop pages,Clicks,CTR\n@1,5,1%\n\"@2\",7,2%\n",
        "Pages\t\t\n\nSeite\tKlicks\tTitel\n@1\t5\tx\n@2\t7\ty\n",
        "# exported today\n#|url|referrer\n#1| @1 |https://b.example/\n# skipped\n#2|@2|https://b.example/\n",
        "Address,Homepage\n1 Main St,@1\n2 Main St,\"@2\"\n",
        "Top sites\n1;@1\n2;@2\n",
        "url,n\n@1,1\n\u{feff}url,n\n\"@2\",2\n",
        "\"URL\"\n\"@1\"\n\"@2\"\n",
        "My pages\n\nURL\n@1\n\"@2\"\n",
        "@1,\n\"@2\",\n",
    ];
    for table in tables {
        let table = table.replace("@1", TWO[0]).replace("@2", TWO[1]);
        assert_eq!(urls("", &table), TWO, "{table}");
        let utf16: Vec<u8> = format!("\u{feff}{table}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(urls("", utf16), TWO, "{table}");
    }
}

#[test]
fn ranked_hosts_have_no_header() {
    assert_eq!(urls("", "1,localhost\n2,a.example\n3,b.example\n"), ["localhost", "a.example", "b.example"]);
    assert_eq!(
        urls("--base https://c.example", "Top\n1,a.example\n2,b.example\n"),
        ["a.example", "b.example"]
    );
}

#[test]
fn the_url_column_is_never_guessed_between_equals() {
    let table = "From,To\nhttps://a.example/,https://b.example/\n";
    assert_refused("", table, "--url-field one of 1 \"From\", 2 \"To\"");
    assert_eq!(urls("--url-field to", table), ["https://b.example/"]);
    assert_eq!(urls("--url-field 1", table), ["https://a.example/"]);
    assert_refused("--url-field Via", table, "no column \"Via\"");
    assert_refused("--url-field 3", table, "no column \"3\"");
    assert_refused("", "name,age\nAda,36\nBo,7\n", "no column holds URLs");
    assert_eq!(urls("--url-field 1", "https://a.example/1,200\n"), ["https://a.example/1"]);
}

#[test]
fn log_columns() {
    let table = "Date,Time,Client IP,Host,Path,Status,Status Code,User-Agent\n\
        2026-03-02,11:00:00,203.0.113.9,a.example,/a?b,OK,200,Bot\n\
        2026-03-02,11:00:01,203.0.113.9,a.example,,Blocked,0,-\n";
    let want = [
        "https://a.example/a?b,2026-03-02T11:00:00Z,203.0.113.9,200,Bot",
        ",2026-03-02T11:00:01Z,203.0.113.9,,",
    ];
    assert_rows(FIELDS, table, &want);
}

#[test]
fn directive_columns() {
    let table = "Address,Meta Robots 1,Meta Robots 2,X-Robots-Tag 1\n\
        /a,\"index, max-image-preview: none\",,\n\
        /b,,NOFOLLOW,\n\
        /c,,,\"other: none, ours: noindex\"\n";
    assert_rows("-a Ours --columns indexable,followable", table, &["true,true", "true,false", "false,true"]);
    assert_rows("--columns indexable,followable", "url,n\n/a,1\n", &[","]);
}

#[test]
fn an_unclosed_quote_costs_only_its_own_row() {
    let flags = "--columns line,url,detail";
    let want = ["2,,malformed", "3,/b,relative", "4,/c,relative"];
    assert_rows(flags, "url,note\n/a,\"open\n/b,x\n/c,y\n", &want);
    assert_rows(flags, "url,note\n/a,\"open\n/b,x\n/c,\"y\"\n", &want);
    let long = format!("url,note\n/a,\"open\n{}", format!("/b,{}\n", "x".repeat(999)).repeat(2000));
    assert_eq!(check(flags, long).rows().len(), 2001);
}

#[test]
fn a_row_over_the_limit_is_one_bad_record() {
    let cell = "some words\n".repeat(100_000);
    let table = format!("url,note\n/a,\"{cell}\"\n/b,x\n");
    assert_rows("--columns line,url,detail", &table, &["2,/a,relative", "100003,/b,relative"]);
    let limit = "--record-limit 1000000";
    let want = ["2,,record_too_long", "100003,/b,relative"];
    assert_rows(&format!("{limit} --columns line,url,detail"), &table, &want);
    assert_refused(limit, format!("url,note\n/a,\"{cell}"), "line 2 is never closed");
}

#[test]
fn keep_columns() {
    let kept = |table| check("--keep-columns --columns eligible", table).exits(0).to_owned();
    assert_eq!(
        kept("n;URL;t\n1;a.example;\"x,y\"\n2;b.example\n"),
        "n,URL,t,eligible\n1,a.example,\"x,y\",true\n2,b.example,,true\n"
    );
    assert_eq!(kept("Address\nhttps://a.example/\n"), "Address,eligible\nhttps://a.example/,true\n");
    assert_eq!(kept("1,a.example\n"), "column_1,column_2,eligible\n1,a.example,true\n");
}

#[test]
fn filter_writes_the_header_and_whole_rows() {
    let table = "Report\r\nt;url\r\n\"a\nb\";/a\r\nc;/private/c\r\nd;/d";
    assert_eq!(filtered(table), "t;url\r\n\"a\nb\";/a\r\nd;/d\n");
}

#[test]
fn cells_that_do_not_look_like_urls() {
    assert_eq!(urls("--base https://a.example", "Page,Views\nguide,1\nabout,2\n"), ["guide", "about"]);
    assert_eq!(urls("", "id, url\n1, \"/a\"\n"), ["/a"]);
    assert_rows("--columns detail", "url\n\"\"\n", &["no_url"]);
}

#[test]
fn the_whole_url_is_taken_from_a_table() {
    let cases = [
        ("Domain,Target URL\na.example,https://a.example/x\n", "https://a.example/x"),
        ("host,uri_path\na.example,/x\n", "https://a.example/x"),
        ("cs-host,cs-uri-stem,cs-uri-query\na.example,/x,b=1\n", "https://a.example/x?b=1"),
        ("Query,Page\nshoes,https://a.example/x\n", "https://a.example/x"),
        ("url\nhttps://a.example/Doe, Jane.pdf\n", "https://a.example/Doe, Jane.pdf"),
    ];
    for (table, want) in cases {
        assert_eq!(urls("", table), [want], "{table}");
    }
}

#[test]
fn a_row_that_starts_with_a_hash_is_not_lost() {
    let table = "id,url\n# of visits,https://a.example/1\n#2,\n#3,broken\n# a note\n# a note, too\n4,https://a.example/4\n";
    assert_eq!(urls("", table), ["https://a.example/1", "", "broken", "https://a.example/4"]);
}

#[test]
fn tables_with_other_delimiters_are_not_joined() {
    let scratch = crate::scratch::Scratch::new();
    scratch.write("a.csv", "url,n\nhttps://a.example/,1\n").write("b.csv", "url;n\nhttps://b.example/;2\n");
    scratch.run("filter --no-robots a.csv b.csv", "").says("b.csv: its delimiter differs").exits(2);
}

/// The workers cut a large file on the guess that each row is one line. Here that guess fails several times.
#[test]
fn rows_of_several_lines_in_a_large_file_are_read_whole_and_in_order() {
    let mut table = String::from("title,url\n");
    let mut expected = Vec::new();
    let mut line = 2;
    for row in 0..60_000 {
        let title = match row {
            // The lines of this title look like rows, and they fill more than one chunk.
            20_000 => format!("\"{}\"", "decoy,https://a.example/decoy\n".repeat(10_000)),
            9_000 | 40_000..40_500 | 59_999 => "\"first\nsecond\"".to_owned(),
            _ => "\"A title, with a comma\"".to_owned(),
        };
        table += &format!("{title},https://a.example/{row}\n");
        expected.push(format!("{line},https://a.example/{row}"));
        line += title.lines().count();
    }
    let scratch = crate::scratch::Scratch::new();
    scratch.write("pages.csv", table);
    for threads in [1, 2, 8] {
        let run = scratch.run(&format!("check --no-robots --columns line,url -j {threads} pages.csv"), "");
        assert!(run.rows() == expected, "with {threads} threads");
    }
}
