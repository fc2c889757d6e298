//! Looks up the bot that a User-Agent header names, and makes up a profile for a bot that the table lacks.

use foldhash::HashMap;

use super::header::{BotClaim, HeaderIndex, Names};
use super::{Bots, Profile};
use crate::robots::Agent;
use crate::util::sort::ColdSort;

/// The table of bots, indexed for reading headers.
#[derive(Debug)]
pub(crate) struct BotDirectory {
    profiles: Vec<Profile>,
    headers: HeaderIndex,
    /// Maps a robots.txt token, in lower case, to the position of a profile. It has only the profiles
    /// whose first token is their own name.
    by_own_token: HashMap<String, usize>,
    /// A *family* is a fallback token that is no bot's own name, such as `Yandex`. It covers every bot
    /// whose name starts with it. Each is held in lower case, with the position of one member.
    families: Vec<(String, usize)>,
}

impl BotDirectory {
    pub(crate) fn new(bots: &Bots) -> Self {
        let profiles = bots.profiles.clone();
        let mut by_own_token = HashMap::default();
        let mut families = Vec::new();
        for (index, profile) in profiles.iter().enumerate() {
            // A bot that only follows another's group must not be taken for that other bot.
            if let Some(first) = profile.agent.tokens().first()
                && first.eq_ignore_ascii_case(profile.name())
            {
                by_own_token.insert(first.to_ascii_lowercase(), index);
            }
            if let [_, family] = profile.agent.tokens() {
                families.push((family.to_ascii_lowercase(), index));
            }
        }
        families.retain(|(family, _)| !by_own_token.contains_key(family));
        families.cold_sort();
        families.dedup_by(|next, kept| next.0 == kept.0);
        Self { headers: HeaderIndex::new(&profiles), profiles, by_own_token, families }
    }

    /// The bot that `header` claims to be, if any. `names` are the agents in the site's robots.txt.
    #[inline]
    pub(crate) fn claim<'h>(&self, header: &'h [u8], names: &Names) -> Option<BotClaim<'h>> {
        self.headers.identify(header, names)
    }

    /// The name of a client that is no browser and gives a contact address, such as
    /// `tealeaf/1.0 (+https://tea.example/)`. Ask only about a header that makes no [claim](Self::claim).
    ///
    /// Such a client is a bot only in a GET or HEAD request, because webhooks post with such headers.
    pub(crate) fn contact_name<'h>(&self, header: &'h [u8]) -> Option<&'h str> {
        self.headers.contact_name(header)
    }

    /// Makes up a profile for a bot that the table lacks. If the name shows that the bot is related to a
    /// listed one, the profile inherits that bot's operator and policies, and that bot's position is
    /// returned too.
    ///
    /// `imitates` is the position of a listed bot that the header also names. The unlisted bot is allowed
    /// to follow that bot's robots.txt group.
    pub(crate) fn unlisted(&self, name: &str, imitates: Option<usize>) -> (Profile, Option<usize>) {
        let lower_case = name.to_ascii_lowercase();
        let mut profile = Profile::of_agent(Agent::with_tokens(name.to_owned(), vec![name.to_owned()], true));
        let family = self.families.iter().find(|(family, _)| lower_case.starts_with(family));
        let mut stems = lower_case.rmatch_indices(['-', '_']).map(|(end, _)| &lower_case[..end]);

        let mut relative = None;
        if let Some(&(_, index)) = family {
            // A new member of a family, such as YandexExample, falls back to the family's token.
            let member = &self.profiles[index];
            let tokens = vec![name.to_owned(), member.agent.tokens()[1].clone()];
            profile.agent = Agent::with_tokens(name.to_owned(), tokens, true);
            relative = Some(index);
        } else if let Some(&index) = stems.find_map(|stem| self.by_own_token.get(stem)) {
            // A name that extends a listed one, such as DuckDuckBot-Https, is a variant of that bot.
            let parent = &self.profiles[index];
            profile.agent =
                Agent::with_tokens(name.to_owned(), vec![name.to_owned()], parent.agent.obeys_star());
            profile.purpose.clone_from(&parent.purpose);
            profile.is_exempt = parent.is_exempt;
            profile.may_follow = [parent.agent.tokens(), &parent.may_follow].concat();
            profile.hosting = parent.hosting.clone();
            relative = Some(index);
        } else if let Some((first_word, _)) = lower_case.split_once(' ') {
            profile.may_follow.push(first_word.to_owned());
        }

        if let Some(index) = relative {
            copy_operators_terms(&self.profiles[index], &mut profile);
        }
        if let Some(index) = imitates {
            profile.may_follow.extend_from_slice(self.profiles[index].agent.tokens());
        }
        (profile, relative)
    }
}

/// Copies what an operator says of all its bots.
fn copy_operators_terms(from: &Profile, to: &mut Profile) {
    to.operator.clone_from(&from.operator);
    to.honours_crawl_delay = from.honours_crawl_delay;
    to.delay_cap = from.delay_cap;
    to.delay_between = from.delay_between;
    to.grace_hours = from.grace_hours;
    to.address_lists.clone_from(&from.address_lists);
}
