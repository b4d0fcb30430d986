"""Newton's method in high precision, for single roots and close pairs of roots."""

from flint import acb, arb_poly, ctx, fmpq_poly

from sosproof.core.algebra.terms import MAX_BITS

STEPS = 30


class Evaluator:
    """Evaluates at whatever precision the cancellation calls for."""

    def __init__(self, f: fmpq_poly) -> None:
        self.f, self.denominator = arb_poly(f.numer().coeffs()), f.denom()
        self.lost = 64  # bits, as last seen

    def __call__(self, z: acb, bits: int) -> acb:
        """f(z), to this many significant bits."""
        precision = bits + self.lost + 32
        while True:
            with ctx.workprec(precision):
                value: acb = self.f(z)
                if (accuracy := value.rel_accuracy_bits()) >= bits or precision > MAX_BITS:
                    self.lost = max(0, precision - accuracy) if accuracy >= bits else 64
                    return (value / self.denominator).mid()
            precision *= 2


class Newton:
    def __init__(self, f: fmpq_poly) -> None:
        first = f.derivative()
        self.value, self.first, self.second = map(Evaluator, (f, first, first.derivative()))

    def root(self, z: acb, bits: int) -> acb | None:
        """The root that z is near, to this many significant bits."""
        return _refined(self.value, self.first, z, bits)

    def pair(self, z: acb) -> tuple[acb, acb] | None:
        """Two roots near z that are far closer to each other than to the rest: their centre and
        half their difference. Iterating on the roots themselves would converge only linearly.
        """
        bits = 128
        while (
            bits < MAX_BITS and (centre := _refined(self.first, self.second, z, bits)) is not None
        ):
            z = centre
            half = (-2 * self.value(z, 64) / self.second(z, 64)).mid().sqrt().mid()
            if _bits_below(half, z) < bits - 64:
                return z, half
            bits *= 2
        return None


def _refined(value: Evaluator, derivative: Evaluator, z: acb, bits: int) -> acb | None:
    wanted, before = 64, None
    for _ in range(STEPS):
        with ctx.workprec(max(bits + 32, z.bits())):
            step = value(z, wanted) / derivative(z, wanted)
            if not step.is_finite():
                return None
            correct, z = _bits_below(step, z), (z - step).mid()
        # The gain doubles with each step, so the last step need not be confirmed by another.
        gain = 0 if before is None else min(2 * (correct - before), wanted) - 16
        if correct + max(0, gain) >= bits:
            return z
        wanted, before = max(64, min(2 * correct, bits - correct)), correct
    return None


def _bits_below(small: acb, z: acb) -> int:
    with ctx.workprec(32):
        ratio = (abs(small) / abs(z)).mid()
    if ratio.is_zero() or not ratio.is_finite():
        return MAX_BITS
    mantissa, exponent = ratio.man_exp()
    return -int(exponent) - mantissa.bit_length()
