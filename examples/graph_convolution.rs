//! Trains a graph convolutional network of two layers (Kipf and Welling, 2017) to label a graph's nodes.
//!
//! `cargo run --release --example graph_convolution [graph.mtx]`
//!
//! A Matrix Market file has neither classes nor features, so both are made up. A node's class is the
//! nearest of a few hubs, and its features show that class through heavy noise. Its neighbours tend to
//! share the class, so the network does better with the edges than without them.

#![allow(clippy::needless_range_loop, reason = "kernels are written as dense loops")]

use pullback::ndarray::Array2;
use pullback::sparse::{self, Csr, spmm};
use pullback::{autodiff, sparse_kernel};
use std::collections::VecDeque;
use std::error::Error;

const CLASSES: usize = 4;
const HIDDEN: usize = 8;
const STEPS: usize = 100;
const RATE: f64 = 1.0;
/// One node in this many shows its class in training.
const LABELLED: usize = 5;

/// `x·w`, with the negative elements of `x` scaled by `leak`.
#[autodiff(reverse, wrt(x, w))]
#[sparse_kernel]
fn layer(x: &Array2<f64>, w: &Array2<f64>, leak: f64) -> Array2<f64> {
    let mut y = Array2::zeros((x.nrows(), w.ncols()));
    for i in 0..x.nrows() {
        for k in 0..x.ncols() {
            for j in 0..w.ncols() {
                y[[i, j]] += x[[i, k]].max(leak * x[[i, k]]) * w[[k, j]];
            }
        }
    }
    y
}

#[autodiff(reverse, wrt(first, second))]
fn scores(
    graph: &Csr<f64>,
    features: &Array2<f64>,
    first: &Array2<f64>,
    second: &Array2<f64>,
) -> Array2<f64> {
    let hidden = spmm(graph, &layer(features, first, 1.0));
    spmm(graph, &layer(&hidden, second, 0.1))
}

/// The mean cross-entropy. `labels` has an entry for each labelled node, in the column of its class.
#[autodiff(reverse, wrt(first, second))]
fn loss(
    graph: &Csr<f64>,
    features: &Array2<f64>,
    labels: &Csr<f64>,
    first: &Array2<f64>,
    second: &Array2<f64>,
) -> f64 {
    let z: Array2<f64> = scores(graph, features, first, second);
    let mut total = 0.0;
    #[sparse_kernel]
    for i in 0..labels.shape()[0] {
        let mut sum = 0.0;
        for j in 0..labels.shape()[1] {
            sum += z[[i, j]].exp();
        }
        for j in 0..labels.shape()[1] {
            total += labels[[i, j]] * (sum.ln() - z[[i, j]]);
        }
    }
    total / labels.nnz() as f64
}

/// Each node's neighbours in either direction, and itself.
fn neighbours(edges: &Csr<f64>) -> Vec<Vec<usize>> {
    let mut lists: Vec<_> = (0..edges.shape()[0]).map(|node| vec![node]).collect();
    for ([from, to], _) in sparse::add(edges, &edges.transpose()).entries().filter(|([i, j], _)| i != j) {
        lists[from].push(to);
    }
    lists
}

/// The adjacency matrix, scaled on both sides by the inverse square roots of the degrees.
fn normalised(lists: &[Vec<usize>]) -> Result<Csr<f64>, sparse::Error> {
    let entry = |i: usize, j: usize| ([i, j], 1.0 / ((lists[i].len() * lists[j].len()) as f64).sqrt());
    let entries = lists.iter().enumerate().flat_map(|(i, list)| list.iter().map(move |&j| entry(i, j)));
    Csr::from_entries([lists.len(); 2], entries)
}

/// The nearest hub to each node that has a path to one. The hubs are the nodes of the highest degree.
fn classes(lists: &[Vec<usize>]) -> Vec<Option<usize>> {
    let mut hubs: Vec<_> = (0..lists.len()).collect();
    hubs.sort_by_key(|&node| std::cmp::Reverse(lists[node].len()));
    let mut queue: VecDeque<_> = hubs.into_iter().zip(0..CLASSES).collect();
    let mut classes = vec![None; lists.len()];
    while let Some((node, class)) = queue.pop_front() {
        if classes[node].is_none() {
            classes[node] = Some(class);
            queue.extend(lists[node].iter().map(|&next| (next, class)));
        }
    }
    classes
}

/// A ring of communities. Each is a band of nodes around a hub.
fn communities(size: usize) -> Result<Csr<f64>, sparse::Error> {
    let nodes = CLASSES * size;
    let edges = |node: usize| {
        [(node + 1) % nodes, (node + 2) % nodes, node / size * size].map(|to| ([node, to], 1.0))
    };
    Csr::from_entries([nodes; 2], (0..nodes).flat_map(edges))
}

/// The same numbers between -1 and 1 on every run.
fn noise() -> impl FnMut() -> f64 {
    let mut state = 1u64;
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 11) as f64 / (1u64 << 52) as f64 - 1.0
    }
}

/// Trains on the labelled nodes, and returns the share of the others that it then gets right.
fn train(graph: &Csr<f64>, classes: &[Option<usize>]) -> Result<f64, sparse::Error> {
    let mut noise = noise();
    let features = Array2::from_shape_fn((classes.len(), CLASSES), |(node, class)| {
        f64::from(classes[node] == Some(class)) + 1.5 * noise()
    });
    let known = classes.iter().enumerate().filter_map(|(node, class)| Some([node, (*class)?]));
    let (shown, unseen): (Vec<_>, Vec<_>) = known.partition(|[node, _]| node.is_multiple_of(LABELLED));
    let labels = Csr::from_entries([classes.len(), CLASSES], shown.into_iter().map(|index| (index, 1.0)))?;

    let [mut first, mut second] = [(CLASSES, HIDDEN), (HIDDEN, CLASSES)]
        .map(|shape| Array2::from_shape_simple_fn(shape, || 0.5 * noise()));
    for step in 0..=STEPS {
        let (value, (by_first, by_second)) = loss::value_and_grad(graph, &features, &labels, &first, &second);
        first.scaled_add(-RATE, &by_first);
        second.scaled_add(-RATE, &by_second);
        if step.is_multiple_of(25) {
            println!("  step {step:3}: loss {value:.4}");
        }
    }
    let z = scores(graph, &features, &first, &second);
    let is_right = |&&[node, class]: &&[usize; 2]| z.row(node).iter().all(|&score| score <= z[[node, class]]);
    Ok(unseen.iter().filter(is_right).count() as f64 / unseen.len() as f64)
}

/// The accuracy with the graph's edges, and without them.
fn accuracies(edges: &Csr<f64>) -> Result<[f64; 2], Box<dyn Error>> {
    let [nodes, columns] = edges.shape();
    if nodes != columns {
        return Err(format!("a graph's matrix is square, but this one is {nodes} by {columns}").into());
    }
    let lists = neighbours(edges);
    let classes = classes(&lists);
    println!("{nodes} nodes, with their {} edges:", edges.nnz());
    let with = train(&normalised(&lists)?, &classes)?;
    println!("without them:");
    Ok([with, train(&normalised(&neighbours(&Csr::zeros([nodes; 2])))?, &classes)?])
}

fn main() -> Result<(), Box<dyn Error>> {
    let edges = std::env::args_os().nth(1).map_or_else(|| communities(50), sparse::read_matrix_market)?;
    let [with, without] = accuracies(&edges)?.map(|share| 100.0 * share);
    println!("Right on unlabelled nodes: {with:.1}% with the edges, {without:.1}% without.");
    Ok(())
}

#[test]
fn the_edges_make_the_labels_better() {
    let [with, without] = accuracies(&communities(50).unwrap()).unwrap();
    assert!(with > 0.85 && with > without + 0.2, "{with} and {without}");
}
