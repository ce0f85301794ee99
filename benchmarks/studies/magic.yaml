# Gamma rays against hadrons in the MAGIC telescope (R. Bock, doi:10.24432/C52C8B).
# Give the file with --set data.train=FILE
task: classification
data:
  source: table
  train: magic04.data
  columns: [fLength, fWidth, fSize, fConc, fConc1, fAsym, fM3Long, fM3Trans, fAlpha, fDist, class]
  target: class == "g"
features:                     # the ten image parameters, then shapes and densities (fSize is a log)
  - f*
  - fWidth / fLength
  - fSize - log10(fWidth * fLength)
  - fSize - log10(fLength)
  - fSize - log10(fWidth)
  - fConc1 / fConc
  - fSize + log10(fConc)
  - fDist * sin(fAlpha * 0.01745)
  - fLength / fDist
