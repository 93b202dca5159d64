//! GradBench's protocol: one JSON message a line in, one JSON answer a line out.

use std::io::{self, BufRead, Write};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::problems;
use crate::timing::timed;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Message {
    Start,
    Define {
        module: String,
    },
    Evaluate {
        module: String,
        function: String,
        input: Value,
    },
    #[serde(other)]
    Other,
}

/// How often to repeat a function: until both bounds are reached, and at least once.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Runs {
    min_runs: usize,
    min_seconds: f64,
}

/// A function's output, and the time of each run.
pub struct Evaluation {
    output: Value,
    times: Vec<Duration>,
}

impl Runs {
    /// Times `work` repeatedly, and keeps its last result as the output.
    pub fn measure<T: Serialize>(&self, mut work: impl FnMut() -> T) -> Result<Evaluation> {
        let mut times = Vec::new();
        let mut total = Duration::ZERO;
        loop {
            let (output, time) = timed(&mut work);
            times.push(time);
            total += time;
            if times.len() >= self.min_runs && total.as_secs_f64() >= self.min_seconds {
                let output = serde_json::to_value(output)?;
                return Ok(Evaluation { output, times });
            }
        }
    }
}

impl Evaluation {
    /// Replaces the output, for functions that write theirs into a buffer.
    pub fn with_output(self, output: Value) -> Self {
        Self { output, ..self }
    }
}

/// Answers every message until the input ends.
pub fn serve(input: impl BufRead, mut output: impl Write) -> io::Result<()> {
    for line in input.split(b'\n') {
        let line = line?;
        if !line.trim_ascii().is_empty() {
            writeln!(output, "{}", answer(&line))?;
            output.flush()?;
        }
    }
    Ok(())
}

fn answer(line: &[u8]) -> Value {
    let message = serde_json::from_slice::<Value>(line).context("the message is not JSON");
    let id = message.as_ref().map_or(Value::Null, |message| message["id"].clone());
    let mut answer = message
        .and_then(respond)
        .unwrap_or_else(|error| json!({ "success": false, "error": format!("{error:#}") }));
    answer["id"] = id;
    answer
}

fn respond(message: Value) -> Result<Value> {
    Ok(match serde_json::from_value(message)? {
        Message::Start => json!({ "tool": "pullback" }),
        Message::Define { module } => {
            problems::find(&module)?;
            json!({ "success": true })
        }
        Message::Evaluate { module, function, input } => {
            let evaluate = problems::find(&module)?;
            // That of `hello` is a bare number.
            let runs = if input.is_object() { Runs::deserialize(&input)? } else { Runs::default() };
            let Evaluation { output, times } = evaluate(&function, &input, &runs)?;
            ensure!(is_finite(&output), "the result is infinite or NaN, which JSON cannot hold");
            let timings: Vec<Value> = times
                .iter()
                .map(|time| json!({ "name": "evaluate", "nanoseconds": time.as_nanos() }))
                .collect();
            json!({ "success": true, "output": output, "timings": timings })
        }
        Message::Other => json!({}),
    })
}

/// serde_json turns a float that is not finite into `null`.
fn is_finite(output: &Value) -> bool {
    match output {
        Value::Array(items) => items.iter().all(is_finite),
        Value::Object(fields) => fields.values().all(is_finite),
        scalar => !scalar.is_null(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(module: &str, function: &str, input: Value) -> Value {
        let message = json!({
            "id": 7, "kind": "evaluate", "module": module, "function": function, "input": input
        });
        answer(message.to_string().as_bytes())
    }

    #[test]
    fn a_function_is_repeated_as_often_as_asked() {
        let answer = evaluate("lse", "gradient", json!({ "x": [2.0, 2.0], "min_runs": 3 }));
        assert_eq!(answer["output"], json!([0.5, 0.5]));
        assert_eq!(answer["timings"].as_array().map(Vec::len), Some(3));
    }

    #[test]
    fn an_input_may_be_a_bare_number() {
        assert_eq!(evaluate("hello", "double", json!(1.5))["output"], json!(3.0));
    }

    #[test]
    fn a_bad_request_is_refused_with_its_cause() {
        let ragged = json!({
            "d": 2, "k": 1, "n": 1, "m": 0, "gamma": 1.0,
            "x": [[0.0]], "alpha": [0.0], "mu": [[0.0, 0.0]], "q": [[0.0, 0.0]], "l": [[0.0]]
        });
        let few_observations = json!({
            "n": 1, "m": 1, "p": 1, "cam": vec![1.0; 11], "x": [0.0, 0.0, 0.0], "w": 1.0, "feat": [0.0, 0.0]
        });
        let one_step = json!({
            "main_params": [], "extra_params": [[1.0], [1.0], [1.0]], "state": [], "sequence": [[1.0]]
        });
        for (module, function, input, cause) in [
            ("nope", "primal", json!({}), "unknown module `nope`"),
            ("lse", "hessian", json!({ "x": [1.0] }), "no function `hessian`"),
            ("lse", "primal", json!(3), "invalid type: integer"),
            ("hello", "square", json!({}), "must be a number"),
            ("lse", "primal", json!({}), "missing field `x`"),
            ("lse", "primal", json!({ "x": [] }), "`x` is empty"),
            ("llsq", "primal", json!({ "x": [1.0], "n": 1 }), "at least 2"),
            ("llsq", "primal", json!({ "x": [1e200], "n": 2 }), "infinite or NaN"),
            ("gmm", "jacobian", ragged, "`x` must be 1 by 2"),
            ("ba", "jacobian", few_observations, "`p` must be at least 10"),
            ("ht", "jacobian", json!({ "theta": [], "us": [] }), "missing field `data`"),
            ("lstm", "jacobian", one_step, "at least 2 rows"),
            ("ode", "gradient", json!({ "x": [1.0], "s": 0 }), "`s` must be positive"),
            ("kmeans", "dir", json!({ "centroids": [[1.0]], "points": [[]] }), "`points` must be 1 by 1"),
            ("particle", "f", json!({ "w": 0.0 }), "no function `f`"),
            ("saddle", "ff", json!({ "start": [1.0] }), "length 2"),
            ("det", "gradient", json!({ "A": [1.0], "ell": 2 }), "2 times 2 entries"),
        ] {
            let answer = evaluate(module, function, input);
            assert_eq!((&answer["id"], &answer["success"]), (&json!(7), &json!(false)));
            assert!(answer["error"].to_string().contains(cause), "{answer}");
        }
    }

    #[test]
    fn the_conversation_survives_a_line_that_is_not_json() {
        let mut output = Vec::new();
        serve(&b"\xff{\n[1]\n\n{\"id\":1,\"kind\":\"analysis\",\"of\":0}\n"[..], &mut output).unwrap();
        let output = String::from_utf8(output).unwrap();
        let lines: Vec<&str> = output.lines().collect();
        assert!(lines[0].contains("not JSON") && lines[1].contains("error"));
        assert_eq!(lines[2..], [r#"{"id":1}"#]);
    }
}
