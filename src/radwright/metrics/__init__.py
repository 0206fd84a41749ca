"""Per-report counts, the scores that their sums give, intervals and controls."""

from radwright.core.registry import Registry
from radwright.metrics.metric import Metric

# Networks come last: looking for a score imports the metrics in this order until one has it.
METRICS = Registry[type[Metric]](
    "metric",
    {
        "abnormal": "radwright.metrics.clinical:AbnormalFindings",
        "clinical_errors": "radwright.metrics.clinical:ClinicalErrors",
        "faithfulness": "radwright.metrics.faults:Faithfulness",
        "hindsight": "radwright.metrics.faults:Hindsight",
        "coherence": "radwright.metrics.faults:Coherence",
        "normals_kept": "radwright.metrics.clinical:NormalsKept",
        "ce": "radwright.metrics.clinical:ClinicalEfficacy",
        "averages": "radwright.metrics.averages:Averages",
        "averages_5": "radwright.metrics.averages:AveragesOfFive",
        "bleu": "radwright.metrics.bleu:Bleu",
        "rouge_l": "radwright.metrics.rouge:RougeL",
        "rouge": "radwright.metrics.rouge:StemmedRouge",
        "cider": "radwright.metrics.cider:Cider",
        "length": "radwright.metrics.length:Length",
        "meteor": "radwright.metrics.meteor:Meteor",
        "chexbert": "radwright.metrics.chexbert:F1CheXbert",
        "chexbert_ce": "radwright.metrics.chexbert:CheXbertEfficacy",
        "bertscore": "radwright.metrics.neural.bertscore:BertScore",
        "radgraph": "radwright.metrics.neural.radgraph:RadGraphF1",
        "radcliq_2022": "radwright.metrics.neural.radcliq:RadCliQ2022",
        "radcliq": "radwright.metrics.neural.radcliq:RadCliQ",
        "ratescore": "radwright.metrics.neural.ratescore:RaTEScore",
    },
)
