from .experiment_plots import plot_comparison as plot_comparison
from .experiment_plots import plot_selection as plot_selection
from .page import write_page as write_page
from .plots import plot_convergence as plot_convergence
from .plots import plot_label_shares as plot_label_shares
from .plots import plot_topic_map as plot_topic_map
from .plots import plot_topic_shares as plot_topic_shares
from .plots import plot_topic_words as plot_topic_words
