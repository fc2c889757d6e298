//! Reads a robots.txt that was saved as a file of its own, and whose path says which host it is from.
//!
//! These layouts are recognised at any depth of a folder or an archive:
//!
//! - `HOST[:PORT]/robots.txt` and `HOST[:PORT]/.well-known/tdmrep.json`, as `wget -x` writes them
//! - `HOST[:PORT]` and `HOST[:PORT].txt`
//! - either of those inside a folder named `http` or `https`, which limits the file to that scheme

use std::io::Read;
use std::net::{IpAddr, Ipv6Addr};

use super::curl::BODY_FOLDER_PREFIX;
use crate::collection::address::ROBOTS_PATH;
use crate::collection::fetch::{BOTH_SCHEMES, Fetch, FetchedFrom};
use crate::input::io::Reader;
use crate::input::io::http::BODY_LIMIT;
use crate::input::io::warc::is_warc;
use crate::robots::challenge::{has_directives, is_blank, is_page_without_directives};
use crate::robots::usage::TDMREP_PATH;

const COMPRESSION_EXTENSIONS: [&str; 4] = [".gz", ".zst", ".bz2", ".xz"];

/// Top-level domains that are reserved for tests and private networks, and so are in no public list.
const RESERVED_DOMAINS: [&str; 7] = ["example", "test", "invalid", "localhost", "local", "internal", "lan"];

/// What the path of a file inside a folder or an archive says about the file.
#[derive(Debug)]
pub(super) enum PathMeaning {
    /// It is a site's file. The site wrote its content, so it is never read as a list of captures.
    SiteFile(SiteFileName),
    /// Its name could be a host's, as `intranet.txt` could. It is that host's file if it has directives.
    PossibleSiteFile(SiteFileName),
    /// It is some other file in a host's folder.
    InsideSite,
    /// It is a body that curl saved, which is read through curl's results.
    CurlBody,
}

/// The address that a path stands for.
#[derive(Debug)]
pub(super) struct SiteFileName {
    /// The host with an optional port. It is empty for a `robots.txt` that is in no host's folder.
    host: String,
    schemes: &'static [&'static str],
    url_path: &'static str,
    /// The number that wget adds to a later download, as in `robots.txt.1`, or else 0.
    copy: u32,
    /// The path of the folder that holds the hosts, or their `http` and `https` folders.
    pub(super) root: String,
}

impl PathMeaning {
    /// `path` has `/` between its parts.
    pub(super) fn of(path: &str) -> Self {
        let mut folders: Vec<&str> = path.split('/').collect();
        let name = without_compression(folders.pop().unwrap_or_default());
        if folders.iter().any(|folder| folder.starts_with(BODY_FOLDER_PREFIX)) {
            return Self::CurlBody;
        }

        let (base_name, copy) = split_copy_number(name);
        let mut url_path = None;
        if base_name == "robots.txt" {
            url_path = Some(ROBOTS_PATH);
        } else if base_name == "tdmrep.json" && folders.pop_if(|folder| *folder == ".well-known").is_some() {
            url_path = Some(TDMREP_PATH);
        }
        if let Some(url_path) = url_path {
            let host = folders.pop().unwrap_or_default();
            // A mirror may hold `example.com/docs/robots.txt`, which governs nothing.
            if !is_surely_host(host) && folders.iter().any(|folder| is_surely_host(folder)) {
                return Self::InsideSite;
            }
            return Self::SiteFile(SiteFileName::new(host, &folders, url_path, copy));
        }

        let host = name.strip_suffix(".txt").unwrap_or(name);
        let site_file = SiteFileName::new(host, &folders, ROBOTS_PATH, 0);
        if is_surely_host(host) {
            Self::SiteFile(site_file)
        } else if folders.iter().any(|folder| is_surely_host(folder)) {
            Self::InsideSite
        } else {
            Self::PossibleSiteFile(site_file)
        }
    }
}

impl SiteFileName {
    /// `folders` are the folders above the host's file or folder.
    fn new(host: &str, folders: &[&str], url_path: &'static str, copy: u32) -> Self {
        let own_scheme = BOTH_SCHEMES.chunks(1).find(|scheme| folders.last() == Some(&scheme[0]));
        let root = folders[..folders.len() - usize::from(own_scheme.is_some())].join("/");
        Self { host: authority(host), schemes: own_scheme.unwrap_or(BOTH_SCHEMES), url_path, copy, root }
    }

    /// Of several files for one address, the one with the highest precedence applies. A file for one
    /// scheme beats a file for both, and then a later copy beats an earlier one.
    pub(super) fn precedence(&self) -> u64 {
        u64::from(self.schemes.len() == 1) << 32 | u64::from(self.copy)
    }

    /// Returns the fetch that the file stands for, or the reason why it is broken.
    pub(super) fn to_fetch(&self, body: Vec<u8>) -> Result<Fetch<'_>, String> {
        if self.host.is_empty() {
            return Err("its path does not say which host it is from".to_owned());
        }
        // A saved file has no status, so only its content can show that the fetch succeeded.
        if is_page_without_directives(&body) {
            return Err("it is a web page, which may be an error page or a bot challenge".to_owned());
        }
        let is_robots_txt = !is_warc(&body) && (has_directives(&body) || is_blank(&body));
        if self.url_path == ROBOTS_PATH && !is_robots_txt {
            return Err("it is named after a host, but is not a robots.txt".to_owned());
        }
        let from =
            FetchedFrom::Host { name: self.host.as_bytes(), schemes: self.schemes, path: self.url_path };
        Ok(Fetch { body: body.into(), ..Fetch::new(from, 200) })
    }
}

/// Reads a saved body, up to one byte past the limit.
pub(super) fn read_body(reader: Reader<'_>) -> std::io::Result<Vec<u8>> {
    let mut body = Vec::new();
    reader.take(BODY_LIMIT as u64 + 1).read_to_end(&mut body)?;
    Ok(body)
}

pub(super) fn without_compression(name: &str) -> &str {
    COMPRESSION_EXTENSIONS.iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name)
}

/// Splits `robots.txt.2` into `robots.txt` and 2.
fn split_copy_number(name: &str) -> (&str, u32) {
    let numbered = name.rsplit_once('.').and_then(|(base, number)| Some((base, number.parse().ok()?)));
    numbered.unwrap_or((name, 0))
}

/// The host and port that a name stands for. wget writes `host+port` on Windows, and an IPv6 address
/// without its brackets.
fn authority(name: &str) -> String {
    match name.parse::<Ipv6Addr>() {
        Ok(address) => format!("[{address}]"),
        Err(_) => name.replace('+', ":"),
    }
}

/// Whether a name is an IP address or ends in a real top-level domain, unlike `captures.json`.
fn is_surely_host(name: &str) -> bool {
    let authority = authority(name).to_lowercase();
    let host = authority.split(':').next().unwrap_or_default();
    if authority.starts_with('[') || host.parse::<IpAddr>().is_ok() {
        return true;
    }
    let Some((label, top_level)) = host.trim_end_matches('.').rsplit_once('.') else { return false };
    // Names such as `data.zip` and `readme.md` end in real top-level domains, but are far more often files.
    if top_level == "zip" || label == "readme" {
        return false;
    }
    RESERVED_DOMAINS.contains(&top_level)
        || psl2::compat::suffix(host.as_bytes()).is_some_and(|suffix| suffix.is_known())
}
