//! One distinct body of a collection, parsed for use. Captures with equal bodies share it.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::store::LoadOptions;
use crate::input::io::http::BODY_LIMIT;
use crate::robots::Robots;
use crate::robots::rule_file::RuleFile;
use crate::robots::usage::TdmRep;

/// A body is parsed both as a robots.txt and as a `tdmrep.json`, because redirects can make it either.
#[derive(Debug)]
pub(super) struct ParsedBody {
    /// Unique within its collection.
    pub(super) id: u32,
    /// The length in bytes, before any size limit.
    #[cfg(feature = "index")]
    pub(super) size: u32,
    pub(super) rules: Arc<RuleFile>,
    /// `None` if the run does not ask about `tdmrep.json`, or the body cannot be read as one.
    pub(super) tdm: Option<Box<TdmRep>>,
    /// `None` if the run does not want digests, or if the body is over `BODY_LIMIT` and was truncated.
    pub(super) sha256: Option<Box<[u8; 32]>>,
    /// For a body read from an index: counts its size against the cache's memory budget until it is
    /// dropped.
    #[cfg(feature = "index")]
    pub(super) charge: Option<super::index::MemoryCharge>,
}

impl ParsedBody {
    pub(super) fn new(id: u32, bytes: &[u8], options: &LoadOptions) -> Self {
        let rules = match &options.agent_set {
            Some(agent_set) => RuleFile::for_agents(bytes, options.limit, agent_set),
            None => RuleFile::new(Robots::with_limit(bytes, options.limit)),
        };
        let mut body = Self {
            id,
            #[cfg(feature = "index")]
            size: bytes.len() as u32,
            rules: Arc::new(rules),
            tdm: None,
            sha256: None,
            #[cfg(feature = "index")]
            charge: None,
        };
        if options.wants_tdm && TdmRep::may_be(bytes) {
            body.tdm = TdmRep::parse(bytes).map(Box::new);
        }
        if options.wants_digests && bytes.len() <= BODY_LIMIT {
            body.sha256 = Some(Box::new(Sha256::digest(bytes).into()));
        }
        body
    }
}

/// A capture's reference to its body.
#[derive(Clone, Debug)]
pub(super) struct SharedBody {
    /// The same `Arc` as `parsed.rules`. Nearly every look-up wants only the rules, and reaching them
    /// without going through `parsed` saves a cache miss.
    pub(super) rules: Arc<RuleFile>,
    pub(super) parsed: Arc<ParsedBody>,
}

impl SharedBody {
    pub(super) fn new(parsed: Arc<ParsedBody>) -> Self {
        Self { rules: parsed.rules.clone(), parsed }
    }
}
