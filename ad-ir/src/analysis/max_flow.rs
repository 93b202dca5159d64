//! Maximum flow, by Dinic's algorithm.
//!
//! A graph crate has this too, but it and its dependencies would be a twentieth of every user's cold build.

const UNREACHED: usize = usize::MAX;

struct Edge {
    to: usize,
    /// How much more it can carry.
    room: u128,
}

pub struct Network {
    /// Each edge is next to its reverse, whose number differs in the last bit.
    edges: Vec<Edge>,
    /// The numbers of the edges that leave each node.
    leaving: Vec<Vec<usize>>,
}

impl Network {
    pub fn new(nodes: usize) -> Self {
        Self { edges: Vec::new(), leaving: vec![Vec::new(); nodes] }
    }

    pub fn connect(&mut self, from: usize, to: usize, capacity: u128) {
        self.leaving[from].push(self.edges.len());
        self.edges.push(Edge { to, room: capacity });
        self.leaving[to].push(self.edges.len());
        self.edges.push(Edge { to: from, room: 0 });
    }

    /// Sends all that can flow from `source` to `sink`, and says which nodes the source then still reaches.
    /// They are the smallest side of a minimum cut, whichever flow was found.
    pub fn saturate(mut self, source: usize, sink: usize) -> Vec<bool> {
        loop {
            let distances = self.distances_from(source);
            if distances[sink] == UNREACHED {
                return distances.iter().map(|&distance| distance != UNREACHED).collect();
            }
            self.fill_shortest_paths(source, sink, &distances);
        }
    }

    /// The fewest edges with room that lead to each node.
    fn distances_from(&self, source: usize) -> Vec<usize> {
        let mut distances = vec![UNREACHED; self.leaving.len()];
        distances[source] = 0;
        let mut queue = vec![source];
        let mut done = 0;
        while let Some(&node) = queue.get(done) {
            done += 1;
            for &number in &self.leaving[node] {
                let Edge { to, room } = self.edges[number];
                if room > 0 && distances[to] == UNREACHED {
                    distances[to] = distances[node] + 1;
                    queue.push(to);
                }
            }
        }
        distances
    }

    /// A search in depth. It keeps its own stack, since a path may be as long as a function.
    fn fill_shortest_paths(&mut self, source: usize, sink: usize, distances: &[usize]) {
        // How many of the edges that leave each node are known to lead nowhere.
        let mut spent = vec![0; self.leaving.len()];
        let mut path: Vec<usize> = Vec::new();
        loop {
            let node = path.last().map_or(source, |&number| self.edges[number].to);
            if node == sink {
                self.fill(&path);
                path.clear();
            } else if let Some(&number) = self.leaving[node].get(spent[node]) {
                let Edge { to, room } = self.edges[number];
                if room > 0 && distances[to] == distances[node] + 1 {
                    path.push(number);
                } else {
                    spent[node] += 1;
                }
            } else if let Some(number) = path.pop() {
                spent[self.edges[number ^ 1].to] += 1;
            } else {
                return;
            }
        }
    }

    fn fill(&mut self, path: &[usize]) {
        let amount = path.iter().map(|&number| self.edges[number].room).min().unwrap_or(0);
        for &number in path {
            self.edges[number].room -= amount;
            self.edges[number ^ 1].room += amount;
        }
    }
}
