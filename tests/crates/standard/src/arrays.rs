//! The order in which ndarray and nalgebra call closures, in every kind of layout.

use crate::comparison::tick;
use nalgebra::{DMatrix, Matrix2, Matrix2x3, Vector3};
use ndarray::{Array, Array3, Array4, ArrayD, Axis, IxDyn, Slice, Zip};

/// Zeros of shape 2, 3, 2, or with one more axis, in one of nine layouts.
fn laid_out(rank: usize, layout: usize) -> ArrayD<f64> {
    let mut shape = [2, 3, 2, 2][..rank].to_vec();
    let mut order: Vec<_> = (0..rank).collect();
    match layout % 3 {
        0 => {}
        1 => order.reverse(),
        _ => order.rotate_left(1),
    }
    let has_gaps = layout / 3 == 2;
    shape[1] *= 1 + usize::from(has_gaps);
    let stored: Vec<_> =
        (0..rank).map(|place| shape[order.iter().position(|&at| at == place).unwrap()]).collect();
    let mut array = Array::zeros(IxDyn(&stored)).permuted_axes(order);
    array.slice_axis_inplace(Axis(1), Slice::new(0, None, [1, -1, 2][layout / 3]));
    array
}

fn three_axes(layout: usize) -> Array3<f64> {
    laid_out(3, layout % 9).into_dimensionality().unwrap()
}

fn four_axes(layout: usize) -> Array4<f64> {
    laid_out(4, layout).into_dimensionality().unwrap()
}

/// Each case has an array `a` in the layout `n`, and gives an array. Its own order then shows its layout.
macro_rules! on_layouts {
    (|$a:ident: $array:ty = $zeros:ident, $x:ident, $n:ident| $($name:ident $body:block)*) => {
        cases! { |$x, $n|
            $($name {
                let mut $a: $array = $zeros($n);
                for (place, element) in $a.iter_mut().enumerate() {
                    *element = $x[place % $x.len()] + place as f64;
                }
                let result = $body;
                result.fold(0.0, |total, element| total + element * tick())
            })*
        }
    };
}

mod three {
    use super::*;

    on_layouts! { |a: Array3<f64> = three_axes, x, n|
        map { a.map(|v| v * tick()) }
        map_of_an_unknown_type {
            let pair = (a, 0);
            let b = pair.0.insert_axis(Axis(0)).remove_axis(Axis(0));
            b.map(|v| v * tick())
        }
        mapv { a.mapv(|v| v * tick()) }
        in_place { a.map_inplace(|v| *v *= tick()); a.mapv_into(|v| v * tick()) }
        in_a_view { a.index_axis_mut(Axis(0), 1).mapv_inplace(|v| v * tick()); a }
        for_each { let mut sum = 0.0; a.for_each(|v| sum += v * tick()); a * sum }
        indexed { let sum: f64 = a.indexed_iter().map(|((i, _, _), v)| v * i as f64 * tick()).sum(); a * sum }
        zip_mut_with { a.zip_mut_with(&three_axes(x.len()), |v, w| *v = *v * tick() + w); a }
        zip_mut_with_a_row { a.zip_mut_with(&Array::from(x[..2].to_vec()), |v, w| *v *= w * tick()); a }
        zip_mut_with_a_number { a.zip_mut_with(&ndarray::arr0(x[0]), |v, w| *v *= w * tick()); a }
        zip { Zip::from(&mut a).and(&three_axes(x.len())).for_each(|v, w| *v = *v * tick() + w); a }
        zip_collected { Zip::indexed(&a).map_collect(|(i, _, _), v| v * tick() + i as f64) }
        map_axis { a.map_axis(Axis(x.len() % 3), |lane| lane[1] * tick()) }
        fold_axis { a.fold_axis(Axis(x.len() % 3), x[0], |sum, v| 0.5 * sum + v * tick()) }
        lanes { for mut lane in a.lanes_mut(Axis(x.len() % 3)) { lane[0] *= tick(); } a }
    }
}

mod four {
    use super::*;

    on_layouts! { |a: Array4<f64> = four_axes, x, n|
        fold_axis { a.fold_axis(Axis(x.len() % 4), 0.0, |sum, v| 0.5 * sum + v * tick()) }
    }
}

cases! { |x, n|
    fold_axis_of_an_empty_array {
        let a = Array::from_shape_fn((n % 3, n / 3), |(i, j)| x[i + j] * tick());
        a.fold_axis(Axis(0), x[0], |sum, v| sum + v * tick()).sum()
    }
    matrix_closures {
        let mut m = DMatrix::from_fn(n % 3, n / 3 + 1, |i, j| x[i + j] * tick());
        m.apply(|v| *v *= tick());
        m.map(|v| v * tick()).zip_map(&m, |v, w| v * tick() + w).fold(0.0, |sum, v| sum + v * tick())
    }
    fixed_size_draws_what_it_needs {
        let mut it = x.iter().skip(n / 2).map(|v| v * tick());
        let a = Vector3::from_iterator(it.by_ref());
        a.norm_squared() + it.sum::<f64>()
    }
    fixed_size_from_a_longer_list { Matrix2::from_iterator(x.to_vec())[(0, 1)] }
    fixed_size_from_an_endless_iterator {
        Matrix2x3::from_row_iterator(x.iter().cycle().map(|v| v * tick()))[(1, 0)]
    }
    dynamic_size_wants_no_more { DMatrix::from_iterator(2, n, x.iter().map(|v| v * tick())).sum() }
    dynamic_rows_draw_what_they_need {
        let mut it = x.iter().map(|v| v * tick());
        let m = DMatrix::from_row_iterator(2, n, &mut it);
        m[(0, n - 1)] + it.sum::<f64>()
    }
}
