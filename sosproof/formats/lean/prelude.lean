/- Written by sosproof. Each step replays one step of a certificate, with whole coefficients.
   Its sign follows from the rules below, and Lean's kernel multiplies out its identity. -/
set_option autoImplicit false
set_option linter.all false
set_option linter.unusedSectionVars false
set_option linter.unusedVariables false
set_option maxHeartbeats 0
set_option maxRecDepth 1000000
set_option Elab.async false  -- or each step would hold a thread, waiting for those before it

universe u
variable (F : Type u) [Lean.Grind.Field F] [LE F] [LT F]
  [Std.LawfulOrderLT F] [Std.IsLinearOrder F] [Lean.Grind.OrderedRing F]

section
open Lean.Grind

/-- A positive whole number. -/
def whole (n : Nat) : F := OfNat.ofNat n.pred.succ

theorem whole_gt (n : Nat) : whole F n > 0 := by
  have := OrderedRing.ofNat_nonneg (R := F) n.pred
  rw [whole, Semiring.ofNat_succ]; grind

theorem zero_ge : (0 : F) ≥ 0 := by grind
theorem add_ge {a b : F} : a ≥ 0 → b ≥ 0 → a + b ≥ 0 := by grind
theorem add_gt {a b : F} : a > 0 → b ≥ 0 → a + b > 0 := by grind
theorem mul_ge {a b : F} : a ≥ 0 → b ≥ 0 → a * b ≥ 0 := OrderedRing.mul_nonneg
theorem mul_gt {a b : F} : a > 0 → b > 0 → a * b > 0 := OrderedRing.mul_pos
theorem weak {a : F} : a > 0 → a ≥ 0 := Preorder.le_of_lt
theorem weak_eq {a : F} (h : a = 0) : a ≥ 0 := h ▸ zero_ge F
theorem weigh (n : Nat) {a : F} : a ≥ 0 → whole F n * a ≥ 0 := mul_ge F (weak F (whole_gt F n))
theorem square (a : F) : a ^ 2 ≥ 0 := OrderedRing.sq_nonneg
theorem multiple (a : F) {b : F} (h : b = 0) : a * b ≥ 0 := weak_eq F (h ▸ Semiring.mul_zero a)
theorem ex_falso (a : F) : (-1 : F) ≥ 0 → a * -1 ≥ 0 := by grind

theorem conclude_ge (q : F) {m s : F} (M : m > 0) (S : s ≥ 0) (E : m * q = s) : q ≥ 0 :=
  (Field.IsOrdered.mul_le_mul_iff_of_pos_left M).mp (by rwa [Semiring.mul_zero, E])

theorem conclude_gt (q : F) {m s : F} (M : m > 0) (S : s > 0) (E : m * q = s) : q > 0 :=
  (Field.IsOrdered.mul_lt_mul_iff_of_pos_left M).mp (by rwa [Semiring.mul_zero, E])

theorem both_ways {q : F} : q ≥ 0 → -q ≥ 0 → q = 0 := by grind

theorem rescale_ge (q : F) (d n : Nat) {a : F} (A : a ≥ 0) :
    whole F d * q = whole F n * a → q ≥ 0 :=
  conclude_ge F q (whole_gt F d) (weigh F n A)

theorem rescale_gt (q : F) (d n : Nat) {a : F} (A : a > 0) :
    whole F d * q = whole F n * a → q > 0 :=
  conclude_gt F q (whole_gt F d) (mul_gt F (whole_gt F n) A)

theorem rescale_eq (q : F) (d n : Nat) {a : F} (A : a = 0) (E : whole F d * q = whole F n * a) :
    q = 0 := by
  rw [A, Semiring.mul_zero] at E
  exact (Field.of_mul_eq_zero E).resolve_left (Preorder.ne_of_gt (whole_gt F d))

theorem by_sign (p : F) {C : Prop} : (p > 0 → C) → (p = 0 → C) → (-p > 0 → C) → C := by grind
theorem subtract_ge {a b : F} : a ≥ b → a - b ≥ 0 := OrderedAdd.sub_nonneg_iff.mpr
theorem subtract_gt {a b : F} : a > b → a - b > 0 := OrderedAdd.sub_pos_iff.mpr
theorem subtract_eq {a b : F} : a = b → a - b = 0 := AddCommGroup.sub_eq_zero_iff.mpr
theorem compare_ge (a b : F) : a - b ≥ 0 → a ≥ b := OrderedAdd.sub_nonneg_iff.mp
theorem compare_gt (a b : F) : a - b > 0 → a > b := OrderedAdd.sub_pos_iff.mp
theorem compare_eq (a b : F) : a - b = 0 → a = b := AddCommGroup.sub_eq_zero_iff.mp
end

/- Identities are proved by reflection, with polynomials in Horner's form. The definitions use
   recursors and natural numbers, on which the kernel is fastest. -/
namespace Identities
open Lean.Grind

/-- 0, or the number a - b, or low + xᵢ * high. -/
inductive Horner | zero | number (a b : Nat) | node (i : Nat) (low high : Horner)

noncomputable def Horner.add (p : Horner) : Horner → Horner :=
  p.rec (fun q => q)
    (fun a b q => q.rec (number a b) (fun c d => number (a.add c) (b.add d))
      (fun j _ high sum _ => node j sum high))
    (fun i low high addLow addHigh q => q.rec (node i low high)
      (fun c d => node i (addLow (number c d)) high)
      (fun j low' high' sum _ => (i.beq j).rec
        ((i.ble j).rec (node j sum high') (node i (addLow (node j low' high')) high))
        (node i (addLow low') (addHigh high'))))

noncomputable def Horner.mul (p : Horner) : Horner → Horner :=
  p.rec (fun _ => zero)
    (fun a b q => q.rec zero
      (fun c d => number ((a.mul c).add (b.mul d)) ((a.mul d).add (b.mul c)))
      (fun j _ _ low high => node j low high))
    (fun i _ _ mulLow mulHigh q => q.rec zero
      (fun c d => node i (mulLow (number c d)) (mulHigh (number c d)))
      (fun j low' high' low high => (i.beq j).rec
        ((i.ble j).rec (node j low high)
          (node i (mulLow (node j low' high')) (mulHigh (node j low' high'))))
        (low.add (node j zero high))))

noncomputable def Horner.scale (n : Nat) (p : Horner) : Horner :=
  (n.beq 1).rec ((number n 0).mul p) p

/-- Half the work of `p.mul p`. -/
noncomputable def Horner.square (p : Horner) : Horner :=
  p.rec zero (fun a b => (number a b).mul (number a b))
    fun i low high low2 high2 => node i low2 (((high.add high).mul low).add (node i zero high2))

noncomputable def Horner.pow (p : Horner) (n : Nat) : Horner :=
  n.rec (number 1 0) fun k power => (k.beq 0).rec ((k.beq 1).rec (p.mul power) p.square) p

noncomputable def Horner.isZero (p : Horner) : Bool :=
  p.rec true Nat.beq fun _ _ _ low high => low.rec false high

def Horner.value (x : Nat → F) : Horner → F
  | zero => 0
  | number a b => OfNat.ofNat a - OfNat.ofNat b
  | node i low high => low.value x + x i * high.value x

variable {F} (x : Nat → F)

theorem Horner.value_add (p q : Horner) : (p.add q).value F x = p.value F x + q.value F x := by
  induction p generalizing q <;> induction q <;> simp only [add, value] at *
  case node.node i _ _ _ _ j _ _ _ _ =>
    cases h : i.beq j <;> cases i.ble j <;> simp only [value] <;>
      grind [value, Nat.eq_of_beq_eq_true]
  case number.number => simp only [Nat.add_eq, Semiring.ofNat_add]; grind
  all_goals grind [value]

theorem Horner.value_mul (p q : Horner) : (p.mul q).value F x = p.value F x * q.value F x := by
  induction p generalizing q <;> induction q <;> simp only [mul, value] at *
  case node.node i _ _ _ _ j _ _ _ _ =>
    cases i.beq j <;> cases i.ble j <;> simp only [value, value_add, *] <;> grobner
  case number.number =>
    simp only [Nat.add_eq, Nat.mul_eq, Semiring.ofNat_add, Semiring.ofNat_mul]; grobner
  all_goals (try simp only [value, *]); grobner

theorem Horner.value_scale (n : Nat) (p : Horner) :
    (p.scale n).value F x = OfNat.ofNat n * p.value F x := by
  cases h : n.beq 1 <;> simp only [scale, h, value_mul, value]
  · grobner
  · rw [Nat.eq_of_beq_eq_true h, Semiring.one_mul]

theorem Horner.value_square (p : Horner) : p.square.value F x = p.value F x ^ 2 := by
  induction p <;> simp only [square, value, value_add, value_mul] at * <;> grobner

theorem Horner.value_pow (p : Horner) : ∀ n, (p.pow n).value F x = p.value F x ^ n
  | 0 => by show (1 - 0 : F) = _; grobner
  | 1 => (Semiring.pow_one _).symm
  | 2 => value_square x p
  | n + 3 => by
    rw [Semiring.pow_succ, ← value_pow p (n + 2), CommSemiring.mul_comm, ← value_mul]; rfl

theorem Horner.value_zero : ∀ p : Horner, p.isZero = true → p.value F x = 0
  | zero, _ => rfl
  | number a b, h => by rw [value, Nat.eq_of_beq_eq_true h, AddCommGroup.sub_self]
  | node i low high, h => by
    change Bool.rec (motive := fun _ => Bool) false high.isZero low.isZero = true at h
    cases l : low.isZero <;> rw [l] at h
    · contradiction
    · rw [value, value_zero low l, value_zero high h]; grobner

inductive Formula
  | number (n : Nat) | atom (i : Nat) | neg (a : Formula) | pow (a : Formula) (n : Nat)
  | add (a b : Formula) | sub (a b : Formula) | mul (a b : Formula) | div (a : Formula) (n : Nat)

noncomputable def Formula.value (e : Formula) : F :=
  e.rec (fun n => OfNat.ofNat n) x (fun _ a => -a) (fun _ n a => a ^ n) (fun _ _ a b => a + b)
    (fun _ _ a b => a - b) (fun _ _ a b => a * b) (fun _ n a => a / OfNat.ofNat n)

/-- A polynomial with whole coefficients, and a denominator. -/
structure Fraction where (above : Horner) (below : Nat)

noncomputable def Fraction.add (f g : Fraction) : Fraction :=
  f.rec fun p m => g.rec fun q n =>
    ⟨(p.scale ((m.lcm n).div m)).add (q.scale ((m.lcm n).div n)), m.lcm n⟩

noncomputable def Fraction.mul (f g : Fraction) : Fraction :=
  f.rec fun p m => g.rec fun q n => ⟨p.mul q, m.mul n⟩

noncomputable def Fraction.neg : Fraction → Fraction := mul ⟨.number 0 1, 1⟩

noncomputable def Formula.expand (e : Formula) : Fraction :=
  e.rec (fun n => ⟨.number n 0, 1⟩) (fun i => ⟨.node i .zero (.number 1 0), 1⟩)
    (fun _ f => f.neg) (fun _ n f => f.rec fun p m => ⟨p.pow n, m.pow n⟩)
    (fun _ _ f g => f.add g) (fun _ _ f g => f.add g.neg) (fun _ _ f g => f.mul g)
    (fun _ n f => f.rec fun p m => ⟨p, m.mul n⟩)

def Fraction.Is (f : Fraction) (a : F) : Prop :=
  f.below ≠ 0 → f.above.value F x = OfNat.ofNat f.below * a

theorem Fraction.is_add {f g : Fraction} {a b : F} (A : f.Is x a) (B : g.Is x b) :
    (f.add g).Is x (a + b) := fun (h : f.below.lcm g.below ≠ 0) => by
  have part {m n : Nat} (d : m ∣ n) (c : F) :
      OfNat.ofNat (n.div m) * (OfNat.ofNat m * c) = OfNat.ofNat n * c := by
    rw [← Semiring.mul_assoc, ← Semiring.ofNat_mul, show n.div m * m = n from Nat.div_mul_cancel d]
  rw [Ne, Nat.lcm_eq_zero_iff, _root_.not_or] at h
  show ((f.above.scale _).add (g.above.scale _)).value F x = OfNat.ofNat (Nat.lcm _ _) * _
  rw [Horner.value_add, Horner.value_scale, Horner.value_scale, A h.1, B h.2,
    part (Nat.dvd_lcm_left ..), part (Nat.dvd_lcm_right ..), Semiring.left_distrib]

theorem Fraction.is_mul {f g : Fraction} {a b : F} (A : f.Is x a) (B : g.Is x b) :
    (f.mul g).Is x (a * b) := fun (h : f.below * g.below ≠ 0) => by
  rw [Nat.mul_ne_zero_iff] at h
  show (f.above.mul g.above).value F x = OfNat.ofNat (f.below * g.below) * _
  rw [Horner.value_mul, A h.1, B h.2, Semiring.ofNat_mul]; grobner

theorem Fraction.is_neg {f : Fraction} {a : F} (A : f.Is x a) : f.neg.Is x (-a) :=
  Ring.neg_eq_neg_one_mul a ▸ is_mul x (fun _ => show (0 - 1 : F) = 1 * -1 by grobner) A

theorem nonzero {n : Nat} (h : n ≠ 0) : (OfNat.ofNat n : F) ≠ 0 :=
  mt (IsCharP.ofNat_eq_zero_iff 0 n).mp (by rwa [Nat.mod_zero])

theorem Formula.is_value : ∀ e : Formula, e.expand.Is x (e.value x)
  | number n => fun _ => show OfNat.ofNat n - (0 : F) = 1 * OfNat.ofNat n by grobner
  | atom i => fun _ => show 0 + x i * (1 - 0) = 1 * x i by grobner
  | neg a => Fraction.is_neg x a.is_value
  | add a b => Fraction.is_add x a.is_value b.is_value
  | mul a b => Fraction.is_mul x a.is_value b.is_value
  | sub a b => show Fraction.Is x _ (a.value x - b.value x) from
    Ring.sub_eq_add_neg (α := F) .. ▸ Fraction.is_add x a.is_value (Fraction.is_neg x b.is_value)
  | pow a 0 => fun _ => show (1 - 0 : F) = 1 * a.value x ^ 0 by grobner
  | pow a (n + 1) => fun (h : a.expand.below ^ (n + 1) ≠ 0) => by
    show (a.expand.above.pow (n + 1)).value F x =
      OfNat.ofNat (a.expand.below ^ (n + 1)) * a.value x ^ (n + 1)
    rw [Horner.value_pow, a.is_value (fun z => h (by simp [z])), CommSemiring.mul_pow,
      Semiring.ofNat_eq_natCast, Semiring.ofNat_eq_natCast (_ ^ _), Semiring.natCast_pow]
  | div a n => fun (h : a.expand.below * n ≠ 0) => by
    rw [Nat.mul_ne_zero_iff] at h
    show a.expand.above.value F x = OfNat.ofNat (a.expand.below * n) * (a.value x / OfNat.ofNat n)
    rw [a.is_value h.1, Semiring.ofNat_mul, Semiring.mul_assoc, CommSemiring.mul_comm _ (_ / _),
      Field.div_mul_cancel (nonzero h.2)]

noncomputable def agree (a b : Formula) : Bool :=
  (a.sub b).expand.rec fun p n => (n.beq 0).rec p.isZero false

theorem equal (x : Lean.RArray F) (a b : Formula) (h : agree a b = true) :
    a.value x.get = b.value x.get := by
  change ((a.sub b).expand.below.beq 0).rec (a.sub b).expand.above.isZero false = true at h
  cases z : (a.sub b).expand.below.beq 0 <;> rw [z] at h
  · have below := Nat.ne_of_beq_eq_false z
    have zero := ((a.sub b).is_value x.get below).symm.trans (Horner.value_zero _ _ h)
    exact compare_eq F _ _ ((Field.of_mul_eq_zero zero).resolve_left (nonzero below))
  · contradiction

open Lean Meta Elab

/-- The `Formula` of an expression. The state lists its atoms. -/
partial def reify (e : Expr) : StateRefT (Array Expr) MetaM Expr := do
  match_expr e with
  | HAdd.hAdd _ _ _ _ a b => return mkApp2 (mkConst ``Formula.add) (← reify a) (← reify b)
  | HSub.hSub _ _ _ _ a b => return mkApp2 (mkConst ``Formula.sub) (← reify a) (← reify b)
  | HMul.hMul _ _ _ _ a b => return mkApp2 (mkConst ``Formula.mul) (← reify a) (← reify b)
  | HDiv.hDiv _ _ _ _ a n => return mkApp2 (mkConst ``Formula.div) (← reify a) (n.getArg! 1)
  | HPow.hPow _ _ _ _ a n => return mkApp2 (mkConst ``Formula.pow) (← reify a) n
  | Neg.neg _ _ a => return mkApp (mkConst ``Formula.neg) (← reify a)
  | OfNat.ofNat _ n _ => return mkApp (mkConst ``Formula.number) n
  | whole _ _ n =>
    return mkApp (mkConst ``Formula.number) (mkNatSucc (mkApp (mkConst ``Nat.pred) n))
  | _ =>
    let i ← modifyGet fun atoms =>
      (atoms.idxOf? e).elim (atoms.size, atoms.push e) fun i => (i, atoms)
    return mkApp (mkConst ``Formula.atom) (mkRawNatLit i)

/-- Proves that two polynomials are equal. -/
scoped elab "multiply_out" : tactic => Tactic.liftMetaFinishingTactic fun goal => do
  let some (field, left, right) := (← instantiateMVars (← goal.getType)).consumeMData.eq?
    | throwError "the goal is no equation"
  let ((a, b), atoms) ← (do return (← reify left, ← reify right)).run #[]
  let values ← if h : 0 < atoms.size then (RArray.ofArray atoms h).toExpr field id
    else (RArray.leaf left).toExpr field id
  -- In a lemma of its own, so that the kernel frees its memory after each identity.
  let claim ← mkEq (mkApp2 (mkConst ``agree) a b) (toExpr true)
  let checked ← try mkAuxLemma [] claim eagerReflBoolTrue
    catch _ => throwError "the kernel did not find the two polynomials equal"
  goal.assign (mkApp3 (← mkAppM ``equal #[values]) a b (mkConst checked))

/-- A polynomial over `F`. It means what it would in parentheses, and is read far faster. -/
scoped syntax "⟪" term "⟫" : term

/-- Lean searches for the instance of each operation that it reads. This searches once for all. -/
partial def polynomial (field : Expr) (text : Syntax) : TermElabM Expr := do
  let u ← getDecLevel field
  let operation (type name : Name) (levels : List Level) (types : Array Expr) := do
    let found ← synthInstance (mkAppN (mkConst type levels) types)
    return mkAppN (mkConst name levels) (types.push found)
  let binary type name := operation type name [u, u, u] #[field, field, field]
  let add ← binary ``HAdd ``HAdd.hAdd
  let sub ← binary ``HSub ``HSub.hSub
  let mul ← binary ``HMul ``HMul.hMul
  let div ← binary ``HDiv ``HDiv.hDiv
  let pow ← operation ``HPow ``HPow.hPow [u, .zero, u] #[field, Nat.mkType, field]
  let neg ← operation ``Neg ``Neg.neg [u] #[field]
  let ring ← synthInstance (mkApp (mkConst ``Semiring [u]) field)
  let rec go : Syntax → TermElabM Expr
    | `(($a)) | `(⟪$a⟫) => go a
    | `($a + $b) => return mkApp2 add (← go a) (← go b)
    | `($a - $b) => return mkApp2 sub (← go a) (← go b)
    | `($a * $b) => return mkApp2 mul (← go a) (← go b)
    | `($a / $b) => return mkApp2 div (← go a) (← go b)
    | `($a ^ $n:num) => return mkApp2 pow (← go a) (mkNatLit n.getNat)
    | `(-$a) => return mkApp neg (← go a)
    | `($n:num) =>
      let n := mkRawNatLit n.getNat
      return mkApp3 (mkConst ``OfNat.ofNat [u]) field n
        (mkApp3 (mkConst ``Semiring.ofNat [u]) field ring n)
    | `($x:ident) => return (← getLocalDeclFromUserName x.getId).toExpr
    | other => Term.elabTermEnsuringType other field
  go text

elab_rules : term | `(⟪$p⟫) => do polynomial (← getLocalDeclFromUserName `F).toExpr p
end Identities

open scoped Identities

-- Lean would find that each exponent is a natural number, but only after a slow search.
local macro_rules | `($a ^ $n:num) => `(rightact% HPow.hPow $a ($n : Nat))
