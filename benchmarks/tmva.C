// TMVA's BDT on the trees that benchmarks/tmva.py writes. It prints the fit's time and the test AUC.
void tmva(const char* path, const char* options) {
  auto input = TFile::Open(path);
  auto output = TFile::Open("tmva.root", "RECREATE");
  TMVA::Factory factory("bench", output,
                        "Silent:!DrawProgressBar:!Correlations:!ModelPersistence:AnalysisType=Classification");
  TMVA::DataLoader loader("dataset");
  for (auto branch : *input->Get<TTree>("train_signal")->GetListOfBranches())
    loader.AddVariable(branch->GetName(), 'F');
  loader.AddSignalTree(input->Get<TTree>("train_signal"), 1, "Training");
  loader.AddBackgroundTree(input->Get<TTree>("train_background"), 1, "Training");
  loader.AddSignalTree(input->Get<TTree>("test_signal"), 1, "Test");
  loader.AddBackgroundTree(input->Get<TTree>("test_background"), 1, "Test");
  loader.PrepareTrainingAndTestTree("", "SplitMode=Block:NormMode=None:!CalcCorrelations:!V");
  auto method = factory.BookMethod(&loader, TMVA::Types::kBDT, "BDT", options);
  factory.TrainAllMethods();
  factory.TestAllMethods();
  factory.EvaluateAllMethods();
  printf("RESULT %f %f\n", method->GetTrainTime(), factory.GetROCIntegral(&loader, "BDT"));
  output->Close();
}
