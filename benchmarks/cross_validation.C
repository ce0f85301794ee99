// TMVA's CrossValidation on the file that benchmarks/cross_validation.py writes, then a friend tree.
void cross_validation(const char* path, int folds, int workers, const char* options) {
  auto input = TFile::Open(path);
  auto events = input->Get<TTree>("events");
  std::vector<std::string> names;
  for (auto branch : *events->GetListOfBranches())
    if (branch->GetName()[0] == 'v') names.push_back(branch->GetName());

  auto loader = new TMVA::DataLoader("dataset");
  for (auto& name : names) loader->AddVariable(name, 'F');
  loader->AddSpectator("event", 'I');
  loader->SetInputTrees(events, "label == 1", "label == 0");
  loader->PrepareTrainingAndTestTree(
      "", "nTest_Signal=1:nTest_Background=1:SplitMode=Block:NormMode=None:!CalcCorrelations:!V");
  // With no output file it skips its histograms, which a friend tree does not need.
  TMVA::CrossValidation validation(
      "cv", loader,
      Form("Silent:!DrawProgressBar:!Correlations:ModelPersistence:AnalysisType=Classification:"
           "SplitType=Deterministic:SplitExpr=int([event])%%int([NumFolds]):"
           "NumFolds=%d:NumWorkerProcs=%d", folds, workers));
  validation.BookMethod(TMVA::Types::kBDT, "BDT", options);
  validation.Evaluate();

  // A fresh handle: the workers shared the first one's place in the file.
  events = TFile::Open(path)->Get<TTree>("events");
  TMVA::Reader reader("Silent");
  std::vector<float> values(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    reader.AddVariable(names[i], &values[i]);
    events->SetBranchAddress(names[i].c_str(), &values[i]);
  }
  Long64_t event;
  float key;
  reader.AddSpectator("event", &key);
  events->SetBranchAddress("event", &event);
  reader.BookMVA("BDT", "dataset/weights/cv_BDT.weights.xml");

  TFile output("tmva.root", "RECREATE");
  auto scores = new TTree("events", "");
  double prediction;
  scores->Branch("prediction", &prediction);
  for (Long64_t row = 0; row < events->GetEntries(); ++row) {
    events->GetEntry(row);
    key = event;
    prediction = reader.EvaluateMVA("BDT");
    scores->Fill();
  }
  output.Write();
}
