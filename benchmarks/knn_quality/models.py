"""Each model at its defaults, on one thread, with the least preparation that it needs."""

from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from benchmarks.knn_quality.tables import text_columns

GRID = {"n_neighbors": [1, 3, 5, 10, 20, 40, 80, 160], "weights": ["uniform", "distance"]}


def assay_knn(features, target, classes):
    import assay

    task = "classification" if classes else "regression"
    return assay.KNN(threads=1).fit(features, target, task=task)


def catboost(features, target, classes):
    from catboost import CatBoostClassifier, CatBoostRegressor

    text = text_columns(features)
    model = (CatBoostClassifier if classes else CatBoostRegressor)(
        cat_features=text, thread_count=1, verbose=False, allow_writing_files=False
    )
    filled = FunctionTransformer(lambda rows: rows.fillna(dict.fromkeys(text, "blank")))
    return make_pipeline(filled, model).fit(features, target)


def lightgbm(features, target, classes):
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = (LGBMClassifier if classes else LGBMRegressor)(n_jobs=1, verbose=-1)
    types = dict.fromkeys(text_columns(features), "category")
    typed = FunctionTransformer(lambda rows: rows.astype(types))
    return make_pipeline(typed, model).fit(features, target)


def forest(features, target, classes):
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    model = (RandomForestClassifier if classes else RandomForestRegressor)(random_state=0)
    return make_pipeline(_as_numbers(features), model).fit(features, target)


def tuned_knn(features, target, classes):
    from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

    model = (KNeighborsClassifier if classes else KNeighborsRegressor)(algorithm="brute")
    score = "neg_log_loss" if classes else "neg_mean_squared_error"
    search = GridSearchCV(model, GRID, scoring=score, cv=KFold(5, shuffle=True, random_state=0))
    return make_pipeline(_as_numbers(features), search).fit(features, target)


def _as_numbers(features):
    return make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text_columns(features)),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )


# "other" is Assay too, imported from another checkout.
MODELS = {
    "assay": assay_knn,
    "other": assay_knn,
    "catboost": catboost,
    "lightgbm": lightgbm,
    "forest": forest,
    "scikit-learn": tuned_knn,
}
