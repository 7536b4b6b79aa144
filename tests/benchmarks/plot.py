"""How time grows with the number of memories."""

from matplotlib import pyplot

SHOWN = ("rebuild", "commit_memory", "search", "mcp_search", "watch", "checkout_code")


def plot(path, titles, results):
    """`results` holds, for each row's name, its time in P at each size."""
    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(9, 4), layout="constrained")
    for name in filter(results.get, SHOWN):
        label = titles[name].replace("`", "")
        axes.loglog(*zip(*results[name].items(), strict=True), marker="o", label=label)
    axes.set(xlabel="Memories", ylabel="Time, in P")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,g}")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    figure.savefig(path, metadata={"Date": None})
