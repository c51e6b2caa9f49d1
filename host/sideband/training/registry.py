"""Every kind of classifier, step and report section that a recipe may name.

A new one is a class or function in any module, and one line here. Its keyword arguments are its
settings: a `random_state` among them gets the seed, and a `healthy` that class's label. A step with
`fit_resample` is a sampler: it sees training rows only, and is no part of the model.
"""

import inspect
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any

from sideband.errors import InputError, install_extra
from sideband.training.space import Part

CLASSIFIERS = {
    "adaboost": "sklearn.ensemble:AdaBoostClassifier",
    "catboost": "sideband.training.boosting:catboost",
    "extra_trees": "sideband.training.forests:ExtraTreesClassifier",
    "forest": "sideband.training.forests:RandomForestClassifier",
    "gaussian_process": "sklearn.gaussian_process:GaussianProcessClassifier",
    "gradient_boosting": "sideband.training.forests:GradientBoostingClassifier",
    "histogram_boosting": "sklearn.ensemble:HistGradientBoostingClassifier",
    "lda": "sklearn.discriminant_analysis:LinearDiscriminantAnalysis",
    "linear_svm": "sklearn.svm:LinearSVC",
    "logistic": "sklearn.linear_model:LogisticRegression",
    "mlp": "sklearn.neural_network:MLPClassifier",
    "naive_bayes": "sklearn.naive_bayes:GaussianNB",
    "neighbours": "sklearn.neighbors:KNeighborsClassifier",
    "qda": "sklearn.discriminant_analysis:QuadraticDiscriminantAnalysis",
    "scaled_svm": "sideband.training.estimators:scaled_svm",
    "svm": "sklearn.svm:SVC",
    "tree": "sklearn.tree:DecisionTreeClassifier",
}

STEPS = {
    "none": "sideband.training.estimators:nothing",
    "max_abs": "sklearn.preprocessing:MaxAbsScaler",
    "min_max": "sklearn.preprocessing:MinMaxScaler",
    "normalizer": "sklearn.preprocessing:Normalizer",
    "robust": "sklearn.preprocessing:RobustScaler",
    "standard": "sklearn.preprocessing:StandardScaler",
    "polynomial": "sklearn.preprocessing:PolynomialFeatures",
    "pca": "sklearn.decomposition:PCA",
    "nystroem": "sklearn.kernel_approximation:Nystroem",
    "best": "sklearn.feature_selection:SelectKBest",
    "rfe": "sideband.training.estimators:rfe",
    "relieff": "sideband.training.relieff:ReliefF",
    "smote": "sideband.training.samplers:SMOTE",
    "borderline_smote": "sideband.training.samplers:BorderlineSMOTE",
    "safe_level_smote": "sideband.training.samplers:SafeLevelSMOTE",
    "relocating_smote": "sideband.training.samplers:RelocatingSMOTE",
    "density_smote": "sideband.training.samplers:DensitySMOTE",
    "mwmote": "sideband.training.samplers:MWMOTE",
    "imbalance": "sideband.training.samplers.imbalance:imbalance",
    "oversample": "imblearn.over_sampling:RandomOverSampler",
    "undersample": "imblearn.under_sampling:RandomUnderSampler",
}

# Each takes an engine.Run, and gives a reports.page.Section or None.
SECTIONS = {
    "class_means": "sideband.reports.classifier_sections:class_means",
    "confusions": "sideband.reports.classifier_sections:confusions",
    "correlation": "sideband.reports.feature_sections:correlation",
    "embedding": "sideband.reports.feature_sections:embedding",
    "feature_weights": "sideband.reports.feature_sections:feature_weights",
    "imbalance": "sideband.reports.imbalance_sections:imbalance",
    "ranking": "sideband.reports.imbalance_sections:ranking",
    "times": "sideband.reports.training_sections:times",
    "weighted_score": "sideband.reports.training_sections:weighted_score",
    "errors_by_group": "sideband.reports.training_sections:errors_by_group",
}


@cache
def resolve(target: str) -> Callable[..., Any]:
    try:
        return pkgutil.resolve_name(target)
    except ModuleNotFoundError as error:
        raise missing_extra(error) from None


def missing_extra(error: ModuleNotFoundError) -> InputError:
    return InputError(f"this recipe needs {error.name}: {install_extra('study')}")


@cache
def settings_of(target: str) -> dict[str, Any]:
    """Each with its annotation. A library's classes have none, and check for themselves."""
    return {p.name: p.annotation for p in inspect.signature(resolve(target)).parameters.values()}


def build(part: Part, seed: int, healthy: Any = None) -> Any:
    """An estimator that is not yet fitted, or None for the step `none`."""
    target = CLASSIFIERS.get(part.kind) or STEPS[part.kind]
    offered = {"random_state": seed, "healthy": healthy}
    taken = {name: value for name, value in offered.items() if name in settings_of(target)}
    # TOML has no tuples, and scikit-learn takes no list for a range.
    given = {key: tuple(v) if isinstance(v, list) else v for key, v in part.settings.items()}
    return resolve(target)(**taken | given)
