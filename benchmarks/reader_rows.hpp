// Fills `row` with each row of rows.bin in turn. Prints the seconds for one, and the mean square.
#include <chrono>
#include <cstdio>
#include <fstream>
#include <vector>

template <class Number, class Predict>
void time_rows(std::vector<Number>& row, Predict predict) {
  std::ifstream file("rows.bin", std::ios::binary | std::ios::ate);
  std::vector<float> cells(file.tellg() / sizeof(float));
  file.seekg(0).read(reinterpret_cast<char*>(cells.data()), cells.size() * sizeof(float));
  const std::size_t rows = cells.size() / row.size();
  for (int repeat = 0; repeat < 3; ++repeat) {
    double squares = 0;
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t i = 0; i < rows; ++i) {
      std::copy_n(&cells[i * row.size()], row.size(), row.data());
      const double score = predict();
      squares += score * score;
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    std::printf("RESULT %g %.9f\n", taken.count() / rows, squares / rows);
  }
}
