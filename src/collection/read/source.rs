//! Lists the sources of a collection: its stored files, and the captures that a program gave.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use parking_lot::Mutex;

use super::pages::PageHistory;
use super::site_files::PathMeaning;
use crate::collection::{Capture, RobotsSet};
use crate::input::io::{Links, SQLITE_MAGIC, StoredFile, list_files};
use crate::util::error::Result;
use crate::util::sort::ColdSort;

/// One stored file, or all the captures that are in memory.
pub(in crate::collection) struct CaptureSource<'a> {
    pub(in crate::collection) name: String,
    pub(super) content: SourceContent<'a>,
    pub(super) page_history: Mutex<PageHistory>,
}

pub(super) enum SourceContent<'a> {
    /// A file to be read through the input layer. It may be compressed, or be an archive.
    File(StoredFile),
    /// An SQLite index, which is queried in place.
    #[cfg(feature = "index")]
    Index(std::path::PathBuf),
    Captures(&'a [Capture]),
}

impl<'a> CaptureSource<'a> {
    fn new(name: String, content: SourceContent<'a>) -> Self {
        Self { name, content, page_history: Mutex::default() }
    }

    #[cfg(feature = "index")]
    pub(in crate::collection) fn index_path(&self) -> Option<&Path> {
        match &self.content {
            SourceContent::Index(path) => Some(path),
            _ => None,
        }
    }
}

/// The sources of a collection. Of two captures with equal times, the one from the later source applies.
pub(in crate::collection) struct SourceList<'a> {
    pub(in crate::collection) sources: Vec<CaptureSource<'a>>,
    /// The names of the files in folders that will not be opened, such as hidden ones.
    pub(in crate::collection) passed_over: Vec<String>,
}

impl<'a> SourceList<'a> {
    /// Fails if a path is missing, or if a folder holds something that cannot be listed.
    pub(in crate::collection) fn new(set: &'a RobotsSet) -> Result<Self> {
        let mut list = Self { sources: Vec::new(), passed_over: Vec::new() };
        for path in &set.paths {
            // Standard input can be read only once.
            if path.as_os_str() != "-" || list.sources.iter().all(|source| source.name != "-") {
                list.add_path(path)?;
            }
        }
        if !set.captures.is_empty() {
            let content = SourceContent::Captures(&set.captures);
            list.sources.push(CaptureSource::new("the captures".to_owned(), content));
        }
        Ok(list)
    }

    fn add_path(&mut self, path: &Path) -> Result<()> {
        let listed = list_files(&[path.to_owned()], Links::EachName)?;
        // Fail instead of skipping an unreadable subfolder. It may hold the latest captures, and older ones
        // would then silently apply in their place.
        if let Some(error) = listed.unreadable.into_iter().next() {
            return Err(error);
        }
        // An output that is being written has a hidden name, and may lie in the collection's folder.
        let names = listed.passed_over.into_iter().map(|file| file.name);
        self.passed_over.extend(names.filter(|name| !name.contains(".crawlsift-")));

        let mut site_files = Vec::new();
        let mut other_files = Vec::new();
        for file in listed.files {
            match file.path_in_folder.as_deref().map(PathMeaning::of) {
                Some(PathMeaning::CurlBody) => {}
                Some(PathMeaning::SiteFile(name)) => site_files.push((name.precedence(), name.root, file)),
                _ => other_files.push(file),
            }
        }
        site_files.cold_sort_by(|(rank, root, _), (other_rank, other_root, _)| {
            (root, rank).cmp(&(other_root, other_rank))
        });
        for (_, _, file) in site_files {
            self.sources.push(CaptureSource::new(file.name.clone(), SourceContent::File(file)));
        }
        for file in other_files {
            self.sources.push(CaptureSource::new(file.name.clone(), content_of(file)?));
        }
        Ok(())
    }
}

fn content_of(file: StoredFile) -> Result<SourceContent<'static>> {
    if !is_index(&file.path) {
        return Ok(SourceContent::File(file));
    }
    #[cfg(feature = "index")]
    return Ok(SourceContent::Index(file.path));
    #[cfg(not(feature = "index"))]
    Err(crate::util::error::Error::format(
        file.name,
        "it is an index, and this build lacks the feature index",
    ))
}

/// Whether `path` is a regular file that starts as an SQLite database does.
fn is_index(path: &Path) -> bool {
    // Reading from a pipe would consume its first bytes.
    if path.as_os_str() == "-" || !path.is_file() {
        return false;
    }
    let mut start = [0; SQLITE_MAGIC.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == SQLITE_MAGIC
}
