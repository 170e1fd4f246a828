"""Taking the offer of `/low-priority`. The command is a toggle, so it is sent once for each limit."""

from claude_wrap.policy.step import Step
from claude_wrap.policy.timing import LONGEST_RETRY
from claude_wrap.policy.wait import OUR_OWN, Wait

WEEK_BELOW = 80  # it spends the weekly window


class LowPriority:
    def __init__(self) -> None:
        self.spent_until = 0.0

    def take_offer(self, step: Step, wait: Wait) -> None:
        offered = step.run.screen.low_priority == "offered" and step.config.resume.low_priority
        if not offered or step.now < self.spent_until or wait.stop.kind in OUR_OWN:
            return
        week = wait.bars.get("seven_day") or step.reading("seven_day")
        if (week and week.percent >= WEEK_BELOW) or step.brake("hard") or step.ledger.plan or step.obstacle():
            return
        if week is None and not wait.panel_tried:
            step.send("usage")
            return
        self.spend(step, wait)
        step.log("low priority", "taking the offer instead of waiting")
        step.send("low_priority", "/low-priority")

    def spend(self, step: Step, wait: Wait | None) -> None:
        if step.now >= self.spent_until:
            reading = step.reading("five_hour")
            until = (wait and wait.due) or (reading and reading.resets_at)
            self.spent_until = until or step.now + LONGEST_RETRY
