"""The metrics that ship with metacomp. All compare with the raw target, so an unknown word is never right."""

import logging
import re
from statistics import fmean
from typing import Literal

from sacrebleu.metrics import BLEU, CHRF

from metacomp.core.errors import MetacompError
from metacomp.core.words import as_written
from metacomp.datamodules.example import Corpus, Example
from metacomp.datamodules.targets.meaning import same_meaning
from metacomp.experiments.scoring.base import Measurement, Metric, PredictedSet
from metacomp.experiments.scoring.execution import compare_by_execution

# Three characters in a row of Chinese, Japanese or Thai, which put no spaces between words.
UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{3}")

log = logging.getLogger(__name__)


class ExactMatch(Metric):
    title = "Exact match"
    scale = 100

    def verdict(self, example: Example, prediction: str) -> bool:
        return prediction == " ".join(example.target)


class SemanticMatch(Metric):
    """ReCOGS's metric: the same terms in any order, up to a renaming of the variables."""

    title = "Semantic match"
    scale = 100

    def verdict(self, example: Example, prediction: str) -> bool:
        return same_meaning(prediction, " ".join(example.target))


class TokenAccuracy(Metric):
    """The share of positions that have the target's word, out of the longer of the prediction and the target."""

    title = "Token accuracy"
    scale = 100

    def verdict(self, example: Example, prediction: str) -> float:
        words = prediction.split()
        right = sum(word == wanted for word, wanted in zip(words, example.target, strict=False))
        return right / max(len(words), len(example.target))


class Loss(Metric):
    """The target's negative log-likelihood, summed over its tokens, with no dropout, noise or label smoothing."""

    title = "Loss"
    higher_is_better = False
    needs_losses = True

    def measure(self, predicted: PredictedSet) -> Measurement:
        assert predicted.predictor is not None
        losses = [float(loss) for loss in predicted.predictor.losses(predicted.examples)]
        return Measurement(fmean(losses), losses)


class Execution(Metric):
    """Whether the predicted query returns the rows that the target does."""

    title = "Execution"
    scale = 100
    needs_database = True

    def check(self, corpus: Corpus) -> None:
        if corpus.database is None:
            raise MetacompError("Execution accuracy needs a database. Set dataset.database, or drop that metric.")
        respaced = [example for examples in corpus.evaluation.values() for example in examples if example.written]
        in_words = [example.texts()[1] for example in respaced]
        right, _ = compare_by_execution(in_words, [example.written_target() for example in respaced], corpus.database)
        if lost := [example for example, is_right in zip(respaced, right, strict=True) if not is_right]:
            log.warning(
                f"{len(lost)} target(s), such as {lost[0].origin}, depend on a line break or on spaces in a string. "
                "A model that learns words cannot write those. Remove their comments, or use char(32)."
            )

    def measure(self, predicted: PredictedSet) -> Measurement:
        assert predicted.database is not None
        predictions = list(map(as_written, predicted.predictions))
        targets = [example.written_target() for example in predicted.examples]
        right, counts = compare_by_execution(predictions, targets, predicted.database)
        return Measurement(fmean(right), right, counts=counts)


class _SacreBleuMetric(Metric):
    decimals = 1

    def scorer(self) -> BLEU | CHRF:
        raise NotImplementedError

    def measure(self, predicted: PredictedSet) -> Measurement:
        scorer = self.scorer()
        references = [predicted.targets]  # One reference for each prediction.
        score = scorer.corpus_score(list(predicted.predictions), references).score
        return Measurement(score, signature=str(scorer.get_signature()))


class Bleu(_SacreBleuMetric):
    title = "BLEU"

    tokenizer: Literal["13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab"] = "13a"

    def scorer(self) -> BLEU:
        try:
            return BLEU(tokenize=self.tokenizer, force=True)
        except RuntimeError as error:
            raise MetacompError(
                f'BLEU\'s {self.tokenizer} tokenizer needs an extra. Run: pip install "sacrebleu[{self.tokenizer[:2]}]"'
            ) from error

    def check(self, corpus: Corpus) -> None:
        targets = [" ".join(example.target) for example in corpus.evaluation["dev"]]
        unspaced = sum(bool(UNSPACED.search(target)) for target in targets)
        if self.tokenizer == "13a" and 2 * unspaced > len(targets):
            log.warning("BLEU cannot find the words of these targets. Set metric.bleu.tokenizer to zh or char.")


class TokenisedBleu(_SacreBleuMetric):
    """As multi-bleu.perl: on the words as they are, with no smoothing."""

    title = "Tokenised BLEU"

    def scorer(self) -> BLEU:
        return BLEU(tokenize="none", smooth_method="none", force=True)


class Chrf(_SacreBleuMetric):
    title = "chrF"

    def scorer(self) -> CHRF:
        return CHRF()
