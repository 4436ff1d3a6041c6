import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSample
from inspect_ai.model import ModelOutput, get_model
from inspect_ai.scorer import Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from judgefetch import Fetcher
from judgefetch.adapters.inspect import arun_judge

RUBRIC = "Read the pages that the answer cites. Do they support it? End with PASS or FAIL."
fetcher = Fetcher.from_config()


@scorer(metrics=[accuracy()])
def supported() -> Scorer:
    judge = get_model("openai/gpt-5.5", memoize=False)

    async def score(state: TaskState, target: Target) -> Score:
        answer = state.output.completion
        async with fetcher.grading_call(answer=answer, case_id=state.sample_id) as call:
            output = await arun_judge(call, judge, answer, system=RUBRIC)
        return Score(value=output.completion.rstrip().endswith("PASS"), answer=output.completion)

    return score


@solver
def given_answer() -> Solver:
    """Stands in for the model under test: each sample's input is its answer."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.output = ModelOutput.from_content("given", state.input_text)
        return state

    return solve


def grade_all(answers: list[str]) -> list[EvalSample]:
    task = Task([Sample(answer) for answer in answers], solver=given_answer(), scorer=supported())
    [log] = eval(task, model="none", max_samples=20, fail_on_error=False, display="none")
    return log.samples or []


if __name__ == "__main__":
    for sample in grade_all(sys.argv[1:]):
        print(sample.error.message if sample.error else sample.scores["supported"].answer)
