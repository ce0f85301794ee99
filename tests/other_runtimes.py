"""Running a model's exports as their users would."""

import subprocess

import numpy as np
import onnx
import onnxruntime


def run_onnx(path, table):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    types = {each.name: each.type.removeprefix("tensor(")[:-1] for each in session.get_inputs()}
    feed = {name: table[name].to_numpy(dtype) for name, dtype in types.items()}
    return np.squeeze(np.column_stack(session.run(None, feed)))


def run_cpp(folder, headers, body):
    includes = "".join(f'#include "{name}"\n' for name in headers)
    show = 'void show(double value) { std::printf("%.17g\\n", value); }'
    show += "template <class Array> void show(Array all) { for (double each : all) show(each); }"
    (folder / "main.cpp").write_text(f"{includes}#include <cstdio>\n{show}\nint main() {{{body}}}")
    flags = ["-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run(["g++", *flags, "main.cpp", "-o", "main"], cwd=folder, check=True)
    return np.array(subprocess.check_output([folder / "main"]).split(), float)


def cpp_value(cell):
    if isinstance(cell, int) and abs(cell) > 2**53:
        return f"{cell}{'ULL' if cell > 0 else 'LL'}"
    if isinstance(cell, np.ndarray):
        return f"std::vector<double>{{{', '.join(map(cpp_value, cell))}}}"
    return f'"{cell}"' if isinstance(cell, str) else "NAN" if np.isnan(cell) else repr(float(cell))


def cpp_loop(name, table):
    rows = ",".join(
        "{" + ",".join(map(cpp_value, row)) + "}" for row in table.astype(object).to_numpy()
    )
    return (
        f"{{using namespace junoopt_{name}; const Value rows[][column_count] = {{{rows}}};"
        "for (const auto& row : rows) show(predict(row));}"
    )
