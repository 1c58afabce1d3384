"""Calls of libraries that the tests don't install. The fixtures run those of NumPy."""

import pytest

from migrator import api

PROGRAM = """\
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import tensorflow as tf
import yaml
from mpl_toolkits.mplot3d import Axes3D
from sklearn.manifold import TSNE
from sklearn.preprocessing import OneHotEncoder

frame = pd.read_pickle("frame")
{code}
with tf.Session() as sess:
    print(sess.run(tf.constant(1)))
"""
HELPER = """\
import numpy as np


def pairs(rows, lengths):
    return np.array(list(zip(rows, lengths)))
"""


def fixed(workspace, files):
    workspace.write(files)
    result = api.fix(workspace.root)
    assert {program.status for program in result.programs} == {api.Status.NATIVE}
    api.write(result)
    return {name: (workspace.root / name).read_text() for name in files}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("frame.drop(['day'], 1, inplace=True)", "frame.drop(['day'], axis=1, inplace=True)"),
        ("pd.concat([frame, frame], 1)", "pd.concat([frame, frame], axis=1)"),
        ("pd.read_csv('a', delim_whitespace=True)", "pd.read_csv('a', sep=r\"\\s+\")"),
        ("pd.read_csv('a', error_bad_lines=False)", "pd.read_csv('a', on_bad_lines=\"warn\")"),
        ("pd.read_csv('a', error_bad_lines=False, warn_bad_lines=False)", "pd.read_csv('a', on_bad_lines=\"skip\")"),
        ("frame.fillna(method='pad', inplace=True)", "frame.ffill(inplace=True)"),
        ("pd.get_dummies(frame)", 'pd.get_dummies(frame, dtype="uint8")'),
        ("frame.as_matrix()", "frame.to_numpy()"),
        ("rows = frame.values\nrows[0] = 1", "rows = frame.values.copy()\nrows[0] = 1"),
        ("frame['age'].fillna(0, inplace=True)", "frame['age'] = frame['age'].fillna(0)"),
        ("frame.age.replace(1, 0, inplace=True)", "frame.age = frame.age.replace(1, 0)"),
        ("frame['age'][frame['age'] > 1] = 0", "frame.loc[frame['age'] > 1, 'age'] = 0"),
        ("frame.age[frame.age > 1] = 0", 'frame.loc[frame.age > 1, "age"] = 0'),
        ("frame['age'].iloc[0] += 1", "frame.iloc[0, frame.columns.get_loc('age')] += 1"),
        ("frame.fillna(frame.mean())", "frame.fillna(frame.mean(numeric_only=True))"),
        ("np.mean(frame.dropna() * 2)", "np.mean(frame.dropna() * 2, axis=0)"),
        (
            "def low(rows):\n    return np.min(rows)\nlow(frame)",
            "def low(rows):\n    return np.min(rows, axis=0)\nlow(frame)",
        ),
        ("(frame['age'] - 1)[:, np.newaxis]", "(frame['age'] - 1).values[:, np.newaxis]"),
        ("frame.append(frame[:2], ignore_index=True)", "pd.concat([frame, frame[:2]], ignore_index=True)"),
        (
            "frame.append({'age': 1}, ignore_index=True)",
            "pd.concat([frame, pd.DataFrame([{'age': 1}])], ignore_index=True)",
        ),
        ("frame.append(pd.Series([1], name='a'))", "pd.concat([frame, pd.DataFrame([pd.Series([1], name='a')])])"),
        (
            "o.q = frame\ndef grow():\n    o.q = o.q.append(frame)",
            "o.q = frame\ndef grow():\n    o.q = pd.concat([o.q, frame])",
        ),
        ("pd.value_counts([1], sort=True)", "pd.Series([1]).value_counts(sort=True)"),
        ("np.reshape(a=[1], newshape=[1, 1])", "np.reshape([1], [1, 1])"),
        ("TSNE(init='pca')", "TSNE(init='pca', learning_rate=200.0)"),
        ("ax.lines.remove(lines[0])", "lines[0].remove()"),
        ("ax.lines.pop(0)", "ax.lines[0].remove()"),
        ("Axes3D(figure)", "figure.add_axes(Axes3D(figure))"),
        ("figure.canvas.set_window_title('a')", "figure.canvas.manager.set_window_title('a')"),
        ("OneHotEncoder(sparse=False)", "OneHotEncoder(sparse_output=False)"),
        ("yaml.load('1')", "yaml.load('1', Loader=yaml.FullLoader)"),
        ("plt.figure().gca(projection='3d')", "plt.figure().add_subplot(projection='3d')"),
        ("plt.style.use('seaborn-white')", "plt.style.use('seaborn-v0_8-white')"),
    ],
)
def test_a_call_gets_its_present_form(workspace, old, new):
    assert f"\n{new}\n" in fixed(workspace, {"main.py": PROGRAM.format(code=old)})["main.py"]


@pytest.mark.parametrize(
    "code",
    [
        "rows = frame.values\nrows[0] = 1\nprint(frame)",
        "rows = frame.values\nprint(rows[0])",
        "pd.get_dummies(frame, dtype=float)",
        "np.mean(frame['age'])",
        "poem.lines.pop(0)",
        "frame = frame.values\nnp.mean(frame)",
        "frame.fillna(0, inplace=True)",
        "frame[['age']].fillna(0, inplace=True)",
        "parts = {'train': frame}\nparts['train'].fillna(0, inplace=True)",
        "parts = {'age': np.ones(2)}\nparts['age'][parts['age'] > 0] = 0",
        "yaml.load('1', yaml.SafeLoader)",
        "class Table:\n    def drop(self, row, count):\n        pass\nTable().drop('a', 1)",
    ],
)
def test_a_call_that_means_something_else_stays(workspace, code):
    assert f"\n{code}\n" in fixed(workspace, {"main.py": PROGRAM.format(code=code)})["main.py"]


def test_text_columns_stay_objects_where_the_program_asks_for_their_type(workspace):
    text = fixed(workspace, {"main.py": PROGRAM.format(code="print(frame['a'].dtype == object)")})["main.py"]
    assert (
        text.index("import pandas")
        < text.index('pd.set_option("future.infer_string", False)')
        < text.index("read_pickle")
    )


def test_a_module_of_the_program_is_not_taken_for_the_library_that_it_hides(workspace):
    files = {"main.py": PROGRAM.format(code="yaml.load('1')"), "yaml.py": "from json import loads as load\n"}
    assert "\nyaml.load('1')\n" in fixed(workspace, files)["main.py"]


def test_a_shared_helper_gets_its_function_once_and_no_tensorflow(workspace):
    script = PROGRAM.format(code="import helper")
    fixed(workspace, {"helper.py": HELPER, "first.py": script, "second.py": script})
    fixed(workspace, {"third.py": script})
    helper = (workspace.root / "helper.py").read_text()
    assert helper.count("def array_of_rows") == 1
    assert "return array_of_rows(list(zip(rows, lengths)))" in helper
    assert "tf2_support" not in helper
