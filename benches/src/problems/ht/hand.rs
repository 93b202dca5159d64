//! Poses a skinned hand, and measures it against points.

use pullback::autodiff;

pub use skinning::{Model, residuals};

#[autodiff]
mod skinning {
    /// A mesh bound to a skeleton. Matrices are homogeneous, by rows, and act on columns.
    pub struct Model {
        /// Each bone's parent, which comes before it.
        pub parents: Vec<Option<usize>>,
        /// Each bone's frame at rest, in its parent's.
        pub base_relatives: Vec<[[f64; 4]; 4]>,
        /// What takes the mesh at rest into each bone's frame.
        pub inverse_base_absolutes: Vec<[[f64; 4]; 4]>,
        /// The vertices at rest.
        pub base_positions: Vec<[f64; 4]>,
        /// How much each bone moves each vertex, a vertex at a time.
        pub weights: Vec<f64>,
        /// The vertices of each triangle.
        pub triangles: Vec<[usize; 3]>,
        /// Whether this is the other hand.
        pub is_mirrored: bool,
    }

    /// Each point less its match on the hand in the pose `theta`. The match of point `i` is at the
    /// coordinates `us[2 i..2 i + 2]` in the triangle `correspondences[i]`, or is that vertex if `us` is
    /// empty.
    #[autodiff(wrt(theta, us))]
    pub fn residuals(
        theta: &[f64],
        us: &[f64],
        model: &Model,
        correspondences: &[usize],
        points: &[[f64; 3]],
    ) -> Vec<f64> {
        let vertices = posed_vertices(theta, model);
        let mut residuals = vec![0.0; 3 * points.len()];
        for i in 0..points.len() {
            if us.is_empty() {
                for j in 0..3 {
                    residuals[3 * i + j] = points[i][j] - vertices[correspondences[i]][j];
                }
            } else {
                let [a, b, c] = model.triangles[correspondences[i]];
                let (u, v) = (us[2 * i], us[2 * i + 1]);
                for j in 0..3 {
                    let matched = u * vertices[a][j] + v * vertices[b][j] + (1.0 - u - v) * vertices[c][j];
                    residuals[3 * i + j] = points[i][j] - matched;
                }
            }
        }
        residuals
    }

    #[autodiff(wrt(theta))]
    fn posed_vertices(theta: &[f64], model: &Model) -> Vec<[f64; 3]> {
        let transforms = bone_transforms(theta, model);
        let bones = transforms.len();
        let rotation = rotation_about([theta[0], theta[1], theta[2]]);
        let mut vertices = vec![[0.0; 3]; model.base_positions.len()];
        for vertex in 0..vertices.len() {
            let base = model.base_positions[vertex];
            let mut skinned = [0.0; 3];
            for bone in 0..bones {
                let weight = model.weights[vertex * bones + bone];
                for j in 0..3 {
                    let row = transforms[bone][j];
                    skinned[j] +=
                        weight * (row[0] * base[0] + row[1] * base[1] + row[2] * base[2] + row[3] * base[3]);
                }
            }
            if model.is_mirrored {
                skinned[0] = -skinned[0];
            }
            for j in 0..3 {
                let row = rotation[j];
                vertices[vertex][j] =
                    row[0] * skinned[0] + row[1] * skinned[1] + row[2] * skinned[2] + theta[3 + j];
            }
        }
        vertices
    }

    /// What takes the mesh at rest to where each bone would have it.
    #[autodiff(wrt(theta))]
    fn bone_transforms(theta: &[f64], model: &Model) -> Vec<[[f64; 4]; 4]> {
        let bones = model.parents.len();
        let mut flexion = vec![0.0; bones];
        let mut abduction = vec![0.0; bones];
        for finger in 0..5 {
            let (angle, bone) = (6 + 4 * finger, 2 + 4 * finger);
            flexion[bone] = theta[angle];
            abduction[bone] = theta[angle + 1];
            flexion[bone + 1] = theta[angle + 2];
            flexion[bone + 2] = theta[angle + 3];
        }

        let mut absolutes = vec![[[0.0; 4]; 4]; bones];
        let mut transforms = vec![[[0.0; 4]; 4]; bones];
        for bone in 0..bones {
            let relative = product(&model.base_relatives[bone], &joint(flexion[bone], abduction[bone]));
            absolutes[bone] = match model.parents[bone] {
                Some(parent) => product(&absolutes[parent], &relative),
                None => relative,
            };
            transforms[bone] = product(&absolutes[bone], &model.inverse_base_absolutes[bone]);
        }
        transforms
    }

    /// Turns by `flexion` about x, and then by `abduction` about z.
    fn joint(flexion: f64, abduction: f64) -> [[f64; 4]; 4] {
        let (sin_x, cos_x) = (flexion.sin(), flexion.cos());
        let (sin_z, cos_z) = (abduction.sin(), abduction.cos());
        [
            [cos_z, -sin_z * cos_x, sin_z * sin_x, 0.0],
            [sin_z, cos_z * cos_x, -cos_z * sin_x, 0.0],
            [0.0, sin_x, cos_x, 0.0],
            [0.0, 0.0, 0.0, 1.0],
        ]
    }

    /// Turns about `r` by its length.
    fn rotation_about(r: [f64; 3]) -> [[f64; 3]; 3] {
        let angle = (r[0] * r[0] + r[1] * r[1] + r[2] * r[2]).sqrt();
        if angle < 1e-4 {
            return [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        }
        let (x, y, z) = (r[0] / angle, r[1] / angle, r[2] / angle);
        let (sin, cos) = (angle.sin(), angle.cos());
        let versine = 1.0 - cos;
        [
            [x * x * versine + cos, x * y * versine - z * sin, x * z * versine + y * sin],
            [x * y * versine + z * sin, y * y * versine + cos, y * z * versine - x * sin],
            [x * z * versine - y * sin, y * z * versine + x * sin, z * z * versine + cos],
        ]
    }

    fn product(a: &[[f64; 4]; 4], b: &[[f64; 4]; 4]) -> [[f64; 4]; 4] {
        let mut product = [[0.0; 4]; 4];
        for i in 0..4 {
            for k in 0..4 {
                for j in 0..4 {
                    product[i][j] += a[i][k] * b[k][j];
                }
            }
        }
        product
    }
}
