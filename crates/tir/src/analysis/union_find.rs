//! Disjoint sets of small numbers.

/// Disjoint sets of the numbers below some bound. Each set is named by its least member.
#[derive(Clone, Debug)]
pub struct UnionFind(Vec<u32>);

impl UnionFind {
    /// Each number in a set of its own.
    pub fn new(len: usize) -> Self {
        Self((0..len as u32).collect())
    }

    /// The name of the set that holds `member`.
    pub fn find(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            let grandparent = self.0[self.0[member as usize] as usize];
            self.0[member as usize] = grandparent;
            member = grandparent;
        }
        member
    }

    /// Joins the sets of two members.
    pub fn union(&mut self, a: u32, b: u32) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b) as usize] = a.min(b);
    }
}
