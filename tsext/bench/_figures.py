"""Published test figures, as their sources print them."""

# MSE/MAE at a window of 96 (36 for ILI). Autoformer, TimesNet and DLinear are from Table 13 of
# the TimesNet paper (arXiv:2210.02186), and repeat-last from the results in cure-lab/LTSF-Linear.
LONG_HORIZON = """
data     horizon Autoformer  TimesNet    Linear      SeasonalNaive
ETTh1    96      0.449/0.459 0.384/0.402 0.386/0.400 1.295/0.713
ETTh1    192     0.500/0.482 0.436/0.429 0.437/0.432 1.325/0.733
ETTh1    336     0.521/0.496 0.491/0.469 0.481/0.459 1.323/0.744
ETTh1    720     0.514/0.512 0.521/0.500 0.519/0.516 1.339/0.756
ETTh2    96      0.346/0.388 0.340/0.374 0.333/0.387 0.432/0.422
ETTh2    192     0.456/0.452 0.402/0.414 0.477/0.476 0.534/0.473
ETTh2    336     0.482/0.486 0.452/0.452 0.594/0.541 0.591/0.508
ETTh2    720     0.515/0.511 0.462/0.468 0.831/0.657 0.588/0.517
ETTm2    96      0.255/0.339 0.187/0.267 0.193/0.292 0.266/0.328
ETTm2    192     0.281/0.340 0.249/0.309 0.284/0.362 0.340/0.371
ETTm2    336     0.339/0.372 0.321/0.351 0.369/0.427 0.412/0.410
ETTm2    720     0.433/0.432 0.408/0.403 0.554/0.522 0.521/0.465
Exchange 96      0.197/0.323 0.107/0.234 0.088/0.218 0.081/0.196
Exchange 192     0.300/0.369 0.226/0.344 0.176/0.315 0.167/0.289
Exchange 336     0.509/0.524 0.367/0.448 0.313/0.427 0.305/0.396
Exchange 720     1.447/0.941 0.964/0.746 0.839/0.695 0.823/0.681
ILI      24      3.483/1.287 2.317/0.934 2.398/1.040 6.587/1.701
ILI      36      3.103/1.148 1.972/0.920 2.646/1.088 7.130/1.884
ILI      48      2.669/1.085 2.238/0.940 2.614/1.086 6.575/1.798
ILI      60      2.770/1.125 2.027/0.928 2.804/1.146 5.893/1.677
Weather  96      0.266/0.336 0.172/0.220 0.196/0.255 0.259/0.254
Weather  192     0.307/0.367 0.219/0.261 0.237/0.296 0.309/0.292
Weather  336     0.359/0.395 0.280/0.306 0.283/0.335 0.377/0.338
Weather  720     0.419/0.428 0.365/0.359 0.345/0.381 0.465/0.394
Traffic  96      0.613/0.388 0.593/0.321 0.650/0.396 2.723/1.079
Traffic  192     0.616/0.382 0.617/0.336 0.598/0.370 2.756/1.087
Traffic  336     0.622/0.337 0.629/0.336 0.605/0.373 2.791/1.095
Traffic  720     0.660/0.408 0.640/0.350 0.645/0.394 2.811/1.097
"""

# TimesNet's MSE with 12.5%, 25%, 37.5% and 50% hidden, from Table 16 of its paper.
IMPUTATION = {
    "ETTh1": (0.057, 0.069, 0.084, 0.102),
    "ETTh2": (0.040, 0.046, 0.052, 0.060),
    "ETTm1": (0.019, 0.023, 0.029, 0.036),
    "ETTm2": (0.018, 0.020, 0.023, 0.026),
    "Weather": (0.025, 0.029, 0.031, 0.034),
}

_M4, _GIFT = "M4's results", "GIFT-Eval's run"
_RNN_STUDY = "Hewamalage and others, Table 5"


#: By data set and model, the source and its figures. None is the best entry, for other models.
OTHERS: dict[tuple[str, str | None], tuple[str, dict[str, float]]] = {
    ("M4/Hourly", None): ("M4's winner", {"sMAPE": 9.328, "MASE": 0.893, "OWA": 0.440}),
    ("M4/Hourly", "Naive2"): (_M4, {"sMAPE": 18.383, "MASE": 2.395, "OWA": 1.0}),
    ("M4/Hourly", "SeasonalNaive"): (_M4, {"sMAPE": 13.912, "MASE": 1.193, "OWA": 0.627}),
    ("M4/Hourly", "AutoARIMA"): (_GIFT, {"sMAPE": 13.7, "MASE": 1.03, "OWA": 0.59}),
    ("M4/Hourly", "DeepAR"): (_GIFT, {"sMAPE": 16.4, "MASE": 3.53, "OWA": 1.18}),
    ("M4/Hourly", "NBEATS"): (_GIFT, {"sMAPE": 12.0, "MASE": 1.34, "OWA": 0.61}),
    ("M4/Weekly", None): ("M4's winner", {"sMAPE": 7.817, "MASE": 2.356, "OWA": 0.851}),
    ("M4/Weekly", "Naive2"): (_M4, {"sMAPE": 9.161, "MASE": 2.777, "OWA": 1.0}),
    ("M4/Weekly", "SeasonalNaive"): (_M4, {"sMAPE": 9.161, "MASE": 2.777, "OWA": 1.0}),
    ("M4/Weekly", "AutoARIMA"): (_GIFT, {"sMAPE": 8.99, "MASE": 2.36, "OWA": 0.92}),
    ("M4/Weekly", "DeepAR"): (_GIFT, {"sMAPE": 10.8, "MASE": 4.62, "OWA": 1.42}),
    ("M4/Weekly", "NBEATS"): (_GIFT, {"sMAPE": 6.49, "MASE": 1.97, "OWA": 0.71}),
    ("Monash/tourism_monthly", "GlobalRNN"): (_RNN_STUDY, {"sMAPE": 21.12}),
    ("Monash/tourism_monthly", "AutoARIMA"): (_RNN_STUDY, {"sMAPE": 19.74}),
    ("SKAB", None): ("SKAB's best, Conv-AE", {"F1": 0.78, "false alarms": 0.1355}),
    ("TSSB", "ClaSP"): ("TSSB's README", {"covering": 0.855}),
    ("TSSB", None): ("TSSB's best, ClaSP", {"covering": 0.855}),
}
#: The series behind the figures of a collection; a part of it can't be compared.
SERIES = {"SKAB": 34, "TSSB": 75}

# Accuracy on the UEA archive, from the TS2Vec paper.
TS2VEC = {
    "ArticularyWordRecognition": 0.987,
    "AtrialFibrillation": 0.200,
    "BasicMotions": 0.975,
    "CharacterTrajectories": 0.995,
    "Cricket": 0.972,
    "DuckDuckGeese": 0.680,
    "ERing": 0.874,
    "EigenWorms": 0.847,
    "Epilepsy": 0.964,
    "EthanolConcentration": 0.308,
    "FaceDetection": 0.501,
    "FingerMovements": 0.480,
    "HandMovementDirection": 0.338,
    "Handwriting": 0.515,
    "Heartbeat": 0.683,
    "InsectWingbeat": 0.466,
    "JapaneseVowels": 0.984,
    "LSST": 0.537,
    "Libras": 0.867,
    "MotorImagery": 0.510,
    "NATOPS": 0.928,
    "PEMS-SF": 0.682,
    "PenDigits": 0.989,
    "PhonemeSpectra": 0.233,
    "RacketSports": 0.855,
    "SelfRegulationSCP1": 0.812,
    "SelfRegulationSCP2": 0.578,
    "SpokenArabicDigits": 0.988,
    "StandWalkJump": 0.467,
    "UWaveGestureLibrary": 0.906,
}
