use pullback::{autodiff, sparse::Csr, sparse_kernel};

#[sparse_kernel]
fn fills(a: &Csr<f64>) -> Csr<f64> {
    let mut c = Csr::zeros(a.shape());
    for i in 0..a.shape()[0] {
        for j in 0..a.shape()[1] {
            c[[i, j]] = a[[i, j]].cos(); // error
        }
    }
    c
}

#[sparse_kernel]
fn leaves_early(a: &Csr<f64>, y: &mut [f64]) {
    for i in 0..a.shape()[0] {
        y[i] += a[[i, 0]];
        break; // error
    }
}

#[sparse_kernel]
fn steps(a: &Csr<f64>, y: &mut [f64]) {
    for i in (0..a.shape()[0]).step_by(2) { // error
        y[i] += a[[i, 0]];
    }
}

#[sparse_kernel]
fn miscounts(a: &Csr<f64>, y: &mut [f64]) {
    for i in 0..a.shape()[0] {
        y[i] += a[[i, 0, 0]]; // error
    }
}

#[sparse_kernel]
fn reduces_into_entries(a: &Csr<f64>, c: &mut Csr<f64>) {
    for i in 0..a.shape()[0] {
        for j in 0..a.shape()[1] {
            c[[i, 0]] = c[[i, 0]].max(a[[i, j]]); // error
        }
    }
}

#[sparse_kernel]
fn solves_against_the_format(l: &pullback::sparse::Csc<f64>, x: &mut [f64]) {
    for i in 0..x.len() {
        let mut sum = 0.0;
        for j in 0..i {
            sum += l[[i, j]] * x[j]; // error
        }
        x[i] -= sum;
    }
}

#[sparse_kernel]
fn reads_rows_of_a_table(a: &Csr<f64>, table: &[Vec<f64>], y: &mut [f64]) {
    for i in 0..a.shape()[0] {
        y[i] += a[[i, 0]] * table[i][0]; // error
    }
}

#[sparse_kernel]
fn subscripts_by_an_entry(a: &Csr<f64>, y: &mut [f64]) {
    for i in 0..a.shape()[0] {
        y[a[[i, 0]] as usize] += 1.0; // error
    }
}

#[sparse_kernel]
fn calls_a_closure(a: &Csr<f64>, y: &mut [f64], f: impl Fn(f64) -> f64) {
    for i in 0..a.shape()[0] {
        y[i] += f(a[[i, 0]]); // error
    }
}

#[sparse_kernel]
fn maps_an_option(a: &Csr<f64>, y: &mut [f64]) {
    for i in 0..a.shape()[0] {
        y[i] += a.get([i, 0]).into_iter().sum::<f64>(); // error
    }
}

#[sparse_kernel]
fn depends_on_earlier_entries(c: &mut Csr<f64>) {
    for i in 1..c.shape()[0] {
        c[[i, 0]] += c[[i - 1, 0]]; // error
    }
}

#[sparse_kernel(fast)] // error
fn unknown_option() {}

#[sparse_kernel] // error
struct Misplaced;

#[autodiff(hessian)]
#[sparse_kernel]
fn second_order(a: &Csr<f64>, y: &mut [f64]) {
    for i in 0..a.shape()[0] {
        y[i] += a[[i, 0]];
    }
}

#[autodiff]
#[sparse_kernel]
fn changes_a_pattern(a: &Csr<f64>, c: &mut Csr<f64>) {
    for i in 0..a.shape()[0] {
        c[[i, 0]] += a[[i, 0]]; // error
    }
}

fn unannotated(x: f64) -> f64 {
    x
}

#[autodiff(reverse)]
#[sparse_kernel]
fn calls_a_function_without_a_rule(a: &Csr<f64>, y: &mut [f64]) {
    for i in 0..a.shape()[0] {
        y[i] += unannotated(a[[i, 0]]); // error
    }
}

#[autodiff(reverse)]
fn inserts_outside_a_nest(a: &Csr<f64>, x: f64) -> Csr<f64> {
    let mut c = a.clone();
    c[[0, 0]] = x; // error
    c
}

#[autodiff(reverse)]
fn converts(a: &Csr<f64>) -> Csr<f64> {
    a.transpose() // error
}

#[sparse_kernel]
fn iterates_densely(a: &Csr<f64>) -> Vec<f64> {
    (0..a.shape()[0]).map(|i| (0..a.shape()[1]).map(|j| a[[i, j]]).sum()).collect() // error
}

#[sparse_kernel]
fn pushes_every_coordinate(a: &Csr<f64>, all: &mut Vec<f64>) {
    for i in 0..a.shape()[0] {
        for j in 0..a.shape()[1] {
            all.push(a[[i, j]]); // error
        }
    }
}

#[sparse_kernel]
fn sums_in_a_wedge(a: &Csr<f64>, c: &mut Csr<f64>) {
    for i in 0..a.shape()[0] {
        for j in 0..2 * i {
            let mut sum = 0.0; // error
            sum += a[[i, j]];
            c[[i, j]] = sum;
        }
    }
}

fn main() {}
