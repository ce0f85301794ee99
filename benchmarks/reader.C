// Trains TMVA's BDT on events.root, and then times its reader, one row at a time.
#include "reader_rows.hpp"

void reader(int features, const char* options) {
  auto input = TFile::Open("events.root");
  TMVA::Factory factory("bench", "Silent:!DrawProgressBar:AnalysisType=Classification");
  TMVA::DataLoader loader("dataset");
  TMVA::Reader reader("Silent");
  std::vector<float> row(features);
  for (int i = 0; i < features; ++i) {
    loader.AddVariable(Form("f%d", i), 'F');
    reader.AddVariable(Form("f%d", i), &row[i]);
  }
  loader.AddSignalTree(input->Get<TTree>("signal"));
  loader.AddBackgroundTree(input->Get<TTree>("background"));
  loader.PrepareTrainingAndTestTree("", "NormMode=None:!CalcCorrelations:!V");
  factory.BookMethod(&loader, TMVA::Types::kBDT, "BDT", options);
  factory.TrainAllMethods();
  auto method = dynamic_cast<TMVA::MethodBase*>(
      reader.BookMVA("BDT", "dataset/weights/bench_BDT.weights.xml"));
  time_rows(row, [&] { return reader.EvaluateMVA(method); });
}
