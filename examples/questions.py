"""Two language models on the same questions: is the new one better, and good enough?

The answers are generated: each model tries each of 200 programming questions eight times.
"""

import numpy as np
import polars as pl

import assay

QUESTIONS, TRIES = 200, 8
rng = np.random.default_rng(0)
question = np.repeat(np.arange(QUESTIONS), TRIES)
hardness = rng.normal(0, 2, QUESTIONS)[question]
topic = rng.choice(["graphs", "parsing", "strings"], QUESTIONS)[question]


def answers(model, skill):
    correct = skill + rng.logistic(size=len(question)) > hardness
    return pl.DataFrame({"model": model, "question": question, "topic": topic, "correct": correct})


# A row for each model, question and try, as evaluation runs log them.
runs = pl.concat([answers("new", skill=0.9), answers("old", skill=0.3)])

# The tries at a question count as one case, and the models are compared question by question.
print(assay.compare(runs, value="correct", model="model", id="question"))

new = runs.filter(model="new")
result = assay.evaluate(new, value="correct", cluster="question", by="topic", require="pass@3>=0.7")
print(result)
