//! The fast path for JSON lines from which only the URL is wanted.
//!
//! A [`Skeleton`] is the fixed text that records of one shape share, with a *hole* for each value. This path
//! applies when the same holes make the URL in every record. It compares the line with the skeleton, and
//! returns those holes as ranges of the chunk.

use std::ops::Range;

use super::keys::KeyUse;
use super::skeleton::Skeleton;
use crate::input::format::options::ReadOptions;
use crate::input::format::record::WantedFields;
use crate::input::format::records::FastPath;
use crate::input::format::request::logged_scheme;
use crate::input::format::role::{Meaning, Role};
use crate::util::sort::ColdSort;

/// The roles that give a target its origin, in the order in which [`UrlHoles::read`] receives them.
const ORIGIN_ROLES: [Role; 4] = [Role::Host, Role::Scheme, Role::ForwardedScheme, Role::Port];
/// The number of values that are taken from a line: the URL or target, and then the origin's parts.
const SLOTS: usize = 1 + ORIGIN_ROLES.len();

/// Which of a skeleton's holes make the URL.
pub(super) struct UrlHoles {
    /// Whether the first slot holds a request's target, and not a whole URL.
    is_target: bool,
    has_host: bool,
    /// For each hole, the slot that its value goes to, or [`SLOTS`] if it is not needed.
    slots: Box<[u8]>,
}

impl UrlHoles {
    /// Returns `None` if the records have a wanted field other than the URL, or if the keys that make the URL
    /// could differ from one record to the next.
    pub(super) fn of(skeleton: &Skeleton<KeyUse>, wanted: WantedFields) -> Option<Self> {
        let mut keys: Vec<(Meaning, Option<usize>)> = Vec::new();
        for (key_use, hole) in skeleton.tags() {
            let KeyUse::Holds(meaning) = key_use else { return None };
            if wanted.wants(meaning.role) || meaning.role == Role::CloudFront {
                return None;
            }
            keys.push((meaning, hole));
        }
        keys.cold_sort_by_key(|&(meaning, _)| (meaning.role, meaning.rank));
        let holes_of =
            |role: Role| keys.iter().filter(move |(meaning, _)| meaning.role == role).map(|&(_, hole)| hole);
        let has = |role: Role| holes_of(role).next().is_some();
        let is_string = |hole: Option<usize>| hole.is_some_and(|hole| skeleton.is_string(hole));

        let &(Meaning { role: url_role, .. }, url_hole) =
            keys.first().filter(|(_, hole)| is_string(*hole))?;
        let is_settled = match url_role {
            Role::Url => !has(Role::Query),
            Role::Link => holes_of(Role::Link).all(is_string),
            Role::Target => {
                let has_other_host = !has(Role::Host) && (has(Role::HostOrClient) || has(Role::ServerName));
                !has_other_host && ORIGIN_ROLES[1..].iter().all(|&role| holes_of(role).count() < 2)
            }
            _ => false,
        };
        if !is_settled {
            return None;
        }
        let is_target = url_role == Role::Target;
        let mut slots = vec![SLOTS as u8; skeleton.hole_count()];
        slots[url_hole?] = 0;
        if is_target {
            for (index, role) in ORIGIN_ROLES.into_iter().enumerate() {
                if let Some(hole) = holes_of(role).next() {
                    // With `--field`, one key can have two roles, but a hole has only one slot.
                    let slot = slots.get_mut(hole?).filter(|slot| usize::from(**slot) == SLOTS)?;
                    *slot = 1 + index as u8;
                }
            }
        }
        Some(Self { is_target, has_host: has(Role::Host), slots: slots.into() })
    }

    #[inline(always)]
    pub(super) fn read(
        &self,
        skeleton: &Skeleton<KeyUse>,
        line: Range<usize>,
        fast_path: &mut FastPath<'_>,
        options: &ReadOptions,
    ) -> Option<()> {
        let chunk = fast_path.chunk;
        let text = chunk.text;
        let [url, host, scheme, forwarded_proto, port] = skeleton.find::<SLOTS>(chunk, line, &self.slots)?;
        let is_clean = |range: &Range<usize>| chunk.clean_end(range.start) == range.end;
        if !is_clean(&url) {
            return None;
        }
        match text[url.clone()] {
            [b'h', b't', b't', b'p', b':', ..] | [b'h', b't', b't', b'p', b's', b':', ..]
                if !self.is_target =>
            {
                fast_path.set_url(url);
                Some(())
            }
            // If the most trusted key for the host is empty or `-`, another key may have the host.
            [b'/', ..] if self.is_target && (!self.has_host || (host.len() > 1 && is_clean(&host))) => {
                let scheme = logged_scheme(&text[scheme], &text[forwarded_proto], &text[port], options);
                fast_path.set_request(scheme, &text[host], url, options)
            }
            _ => None,
        }
    }
}
