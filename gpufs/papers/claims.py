"""What the two papers state, to be shown beside a study's own figures."""

CASE = ["dataset", "selector", "classifier"]  # what both count their comparisons by

ALDEHIM_AND_WANG = (
    "Aldehim and Wang, Determining appropriate approaches for using data in feature selection"
)
# Their section 4.2, as means over ten real sets, for each of these filters. Gaps are in points.
FILTERS = ("fcbf", "cfs", "relieff", "gain_ratio")
IATI = (0.60, 0.66, 0.58, 0.76)
ATI = (0.55, 0.60, 0.78, 0.73)
GAPS = {
    "nb": (1.292, 1.219, 0.689, 0.731),
    "knn": (1.007, 1.064, 1.233, -0.196),
    "svm": (0.94, 0.828, 0.821, 0.396),
}
# Their section 5.2, by synthetic set. Accuracy is naive Bayes's, as a share.
SYNTHETIC_GAP = {"s7": 0.472}
SYNTHETIC_IATI = {"s2_noise5": 0.81, "s2_noise10": 0.64}
SYNTHETIC_ALL = {"s2_noise5": 0.9304, "s2_noise10": 0.9119}
SYNTHETIC_BEST, SYNTHETIC_WORST = "s3", "s7"

ALELYANI = "Alelyani, Stable bagging feature selection on medical data"
BAGS = 10
STABILITY_GAIN = "20 to 50%"
LEAST_GAIN = 0.2
ACCURACY_TALLY = "21 / 18 / 1"  # better than, within and worse than the single bags
