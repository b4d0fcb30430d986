"""A case of PYPOWER as a quadratic program, in rectangular voltages. It runs among the peers.

    python power_flow.py case118

It prints the problem, and the cost at PYPOWER's own local optimum. Limits on lines are quartic
and are left out, so the case must be one in which they do not bind.
"""

import json
import re
import sys
from collections import defaultdict

from pypower import api
from pypower.idx_bus import BUS_TYPE, PD, QD, REF, VMAX, VMIN
from pypower.idx_cost import COST
from pypower.idx_gen import GEN_BUS, PMAX, PMIN, QMAX, QMIN


def problem(name: str) -> dict[str, object]:
    case = api.ext2int(getattr(api, name)())
    base, buses, generators = case["baseMVA"], case["bus"], case["gen"]
    admittances = api.makeYbus(base, buses, case["branch"])[0].tocoo()
    active, reactive = defaultdict(list), defaultdict(list)
    for i, j, y in zip(admittances.row, admittances.col, admittances.data, strict=True):
        dot, cross = f"(e{i}*e{j} + f{i}*f{j})", f"(f{i}*e{j} - e{i}*f{j})"
        active[i].append(f"{y.real:.12f}*{dot} + {y.imag:.12f}*{cross}")
        reactive[i].append(f"{y.real:.12f}*{cross} - {y.imag:.12f}*{dot}")
    given = []
    for i, bus in enumerate(buses):
        own = [k for k, generator in enumerate(generators) if generator[GEN_BUS] == i]
        p = " + ".join([*active[i], f"{bus[PD]}/{base}"])
        q = " + ".join([*reactive[i], f"{bus[QD]}/{base}"])
        low, high = (f"{generators[own, limit].sum()}/{base}" for limit in (QMIN, QMAX))
        given += [
            f"{bus[VMIN]}^2 <= e{i}^2 + f{i}^2 <= {bus[VMAX]}^2",
            f"{p} = {' + '.join(f'p{k}' for k in own) or 0}",
            f"{low} <= {q} <= {high}" if own else f"{q} = 0",
        ]
        if bus[BUS_TYPE] == REF:
            reference = i
    given = [re.sub(rf"\bf{reference}\b", "0", g) for g in given] + [f"e{reference} >= 0"]
    costs = []
    for k, (generator, cost) in enumerate(zip(generators, case["gencost"], strict=True)):
        given.append(f"{generator[PMIN]}/{base} <= p{k} <= {generator[PMAX]}/{base}")
        a, b, c = cost[COST : COST + 3]
        costs.append(f"{a}*({base}*p{k})^2 + {b}*{base}*p{k} + {c}")
    local = api.runopf(getattr(api, name)(), api.ppoption(VERBOSE=0, OUT_ALL=0))["f"]
    return {"ok": True, "objective": " + ".join(costs), "given": given, "value": local}


if __name__ == "__main__":
    print(json.dumps(problem(sys.argv[1])))
