"""The plot of what a search has tried."""

from typing import Any

from tsext.plotting._figure import legend, panels


def plot_leaderboard(auto: Any) -> Any:
    """Draw a fitted Auto's trials by model: their losses, weights in the ensemble and seconds.

    Models without a successful trial come last, with the start of the reason.
    """
    trials: dict[str, list[dict[str, Any]]] = {}
    for row in auto.leaderboard_:
        trials.setdefault(row["model"], []).append(row)
    with panels(1, 3, sharey=True, width_ratios=[3, 1, 1]) as (figure, ((loss, weight, time),)):
        figure.set_size_inches(10, 1.5 + 0.3 * len(trials))
        for place, rows in enumerate(trials.values()):
            for row in reversed(rows):
                if not row["failure"]:
                    style = ("C0", "in the ensemble") if row["weight"] else ("0.7", "left out")
                    loss.plot(row["loss"], place, "o", color=style[0], label=style[1])
            if reason := rows[0]["failure"]:
                text = reason if len(reason) <= 75 else f"{reason[:74]}…"
                where = loss.get_yaxis_transform()
                loss.text(0.01, place, text, transform=where, va="center", color="C3", size="small")
        for panel, name, color in ((weight, "weight", "C0"), (time, "seconds", "0.7")):
            totals = [sum(row[name] for row in rows) for rows in trials.values()]
            panel.barh(range(len(trials)), totals, color=color)
            panel.set(xlabel=name)
        loss.set_yticks(range(len(trials)), list(trials))
        loss.set(xlabel="validation loss of each trial", ylim=(len(trials) - 0.5, -0.5))
        loss.grid(axis="y", color="0.93")
        legend(figure, loss)
    return figure
