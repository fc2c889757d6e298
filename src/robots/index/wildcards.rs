//! Verifies wildcard rules against a path.
//!
//! The rules that are filed under one key form a trie whose nodes are their literals. For example,
//! `/a*b*.pdf$` has the *head* `/a`, the *piece* `b` and the *tail* `.pdf`, in that order. Rules that
//! start with the same literals are thus verified together. Each literal is matched greedily, at its
//! first occurrence, so there is no backtracking. The search skips any subtree that has no rule stronger
//! than the best match so far (branch and bound). A lower rank is stronger.

use foldhash::HashMap;
use memchr::memmem::Finder;

use super::histogram::{ByteHistogram, SuffixHistograms};
use crate::robots::pattern::PatternParts;
use crate::robots::rules::{Among, NO_RULE, Rank, Rules};
use crate::util::simd::{MASK_BYTES, find_text};

/// With this many nodes or fewer, a search is too short to repay computing byte histograms.
const FEW_NODES: usize = if cfg!(test) { 8 } else { 8192 };

/// A trie or a subtree, given as the index of its first top-level node. The other top-level nodes follow
/// through `sibling` links. [`EMPTY`] stands for a trie with no nodes.
pub(super) type TrieId = u32;
pub(super) const EMPTY: TrieId = TrieId::MAX;

/// Where in the path a literal must occur. See [`PatternParts`].
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
enum LiteralRole {
    Head,
    Piece,
    Tail,
}

#[derive(Debug)]
struct LiteralNode {
    role: LiteralRole,
    /// An index into [`WildcardTries::literals`].
    literal: u32,
    /// The strongest rule that ends at this node or below it. Siblings are sorted by this.
    strongest: Rank,
    /// The strongest rule that ends at this node.
    rule: Rank,
    children: TrieId,
    sibling: TrieId,
    /// The bytes that every rule through this node needs in the path, from this literal on.
    needs: ByteHistogram,
}

/// The nodes of all the tries of one index.
#[derive(Debug, Default)]
pub(super) struct WildcardTries {
    nodes: Vec<LiteralNode>,
    literals: Vec<Finder<'static>>,
}

#[derive(Default)]
pub(super) struct WildcardTriesBuilder<'a> {
    tries: WildcardTries,
    literals: HashMap<&'a [u8], u32>,
    /// Maps a list of siblings, a role and a literal to the matching node of that list. The first node of
    /// each list is left out, because the list's id is already that node's index.
    later_siblings: HashMap<(TrieId, LiteralRole, u32), u32>,
    /// The last node of each list that has more than one node.
    last_sibling: HashMap<TrieId, u32>,
}

impl<'a> WildcardTriesBuilder<'a> {
    /// Adds a rule to `trie`. Rules must come strongest first.
    pub(super) fn insert(&mut self, trie: &mut TrieId, parts: PatternParts<'a>, rank: Rank) {
        let mut at = self.find_or_add(*trie, LiteralRole::Head, parts.head, rank);
        // `EMPTY` is the largest id, so this changes only a list that was empty.
        *trie = at.min(*trie);
        let tail = parts.tail().map(|tail| (LiteralRole::Tail, tail));
        for (role, text) in parts.pieces().map(|piece| (LiteralRole::Piece, piece)).chain(tail) {
            let children = self.tries.nodes[at as usize].children;
            let child = self.find_or_add(children, role, text, rank);
            self.tries.nodes[at as usize].children = child.min(children);
            at = child;
        }
        let rule = &mut self.tries.nodes[at as usize].rule;
        *rule = rank.min(*rule);
    }

    /// Returns the node for a literal in a list of siblings, and appends one if there is none.
    fn find_or_add(&mut self, list: TrieId, role: LiteralRole, text: &'a [u8], rank: Rank) -> u32 {
        let WildcardTries { nodes, literals } = &mut self.tries;
        let literal = *self.literals.entry(text).or_insert_with(|| {
            literals.push(Finder::new(text).into_owned());
            literals.len() as u32 - 1
        });
        let new = nodes.len() as u32;
        if let Some(first) = nodes.get(list as usize) {
            if (first.role, first.literal) == (role, literal) {
                return list;
            }
            let found = *self.later_siblings.entry((list, role, literal)).or_insert(new);
            if found != new {
                return found;
            }
            let last = self.last_sibling.insert(list, new).unwrap_or(list);
            nodes[last as usize].sibling = new;
        }
        nodes.push(LiteralNode {
            role,
            literal,
            strongest: rank,
            rule: NO_RULE,
            children: EMPTY,
            sibling: EMPTY,
            needs: ByteHistogram::EMPTY,
        });
        new
    }

    /// Works out which bytes each node needs.
    pub(super) fn finish(mut self) -> WildcardTries {
        let WildcardTries { nodes, literals } = &mut self.tries;
        // A node's children come after it, so going backwards visits them first.
        for at in (0..nodes.len()).rev() {
            let node = &nodes[at];
            let mut needs = if node.rule == NO_RULE { ByteHistogram::FULL } else { ByteHistogram::EMPTY };
            let first = nodes.get(node.children as usize);
            for child in std::iter::successors(first, |child| nodes.get(child.sibling as usize)) {
                needs.lower_to(child.needs);
            }
            nodes[at].needs =
                literals[node.literal as usize].needle().iter().copied().fold(needs, ByteHistogram::with);
        }
        self.tries
    }
}

impl WildcardTries {
    /// Lowers `best` to the strongest rule of `trie` that matches the path.
    #[inline]
    pub(super) fn search(&self, trie: TrieId, path: &[u8], rules: &Rules, among: Among, best: &mut Rank) {
        let is_eligible =
            |rank| among == Among::All || rules.get(rank).is_some_and(|rule| among.includes(rule));
        if self.nodes.len() > FEW_NODES {
            let suffixes = SuffixHistograms::of(path);
            self.descend(trie, path, &is_eligible, &|needs, left| suffixes.may_contain(needs, left), best);
        } else {
            self.descend(trie, path, &is_eligible, &|_, _| true, best);
        }
    }

    /// Searches a list of siblings in `rest`, which is the part of the path after their parent's literal.
    ///
    /// This recurses only at a node that has a later sibling. Each level of recursion therefore takes one
    /// more rule, and rules of n bytes in total can reach a depth of only about √n.
    fn descend(
        &self,
        mut trie: TrieId,
        mut rest: &[u8],
        is_eligible: &impl Fn(Rank) -> bool,
        may_contain: &impl Fn(ByteHistogram, usize) -> bool,
        best: &mut Rank,
    ) {
        while let Some(node) = self.nodes.get(trie as usize).filter(|node| node.strongest < *best) {
            trie = node.sibling;
            let finder = &self.literals[node.literal as usize];
            let after = match node.role {
                _ if !may_contain(node.needs, rest.len()) => None,
                LiteralRole::Head => rest.strip_prefix(finder.needle()),
                LiteralRole::Piece => find(finder, rest).map(|at| &rest[at + finder.needle().len()..]),
                LiteralRole::Tail => rest.ends_with(finder.needle()).then_some(&[][..]),
            };
            let Some(after) = after else { continue };
            if node.rule < *best && is_eligible(node.rule) {
                *best = node.rule;
            }
            if trie == EMPTY {
                trie = node.children;
                rest = after;
            } else {
                self.descend(node.children, after, is_eligible, may_contain, best);
            }
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        let needles: usize = self.literals.iter().map(|finder| finder.needle().len()).sum();
        size_of_val(&*self.nodes) + size_of_val(&*self.literals) + needles
    }
}

/// The position of the first occurrence of a literal. A `Finder` takes longer to start than a short search takes.
#[inline(always)]
fn find(literal: &Finder<'_>, text: &[u8]) -> Option<usize> {
    if text.len() <= MASK_BYTES { find_text(literal.needle(), text) } else { literal.find(text) }
}
