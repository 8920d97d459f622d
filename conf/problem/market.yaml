# A sequential experiment on a ridesharing market, with a history.
_target_: sim.ate.MarketTrial
market: {_target_: sim.ate.Ridesharing}
days: 30
history_days: 90
design: switchback
period: 1
effect: 0.02
