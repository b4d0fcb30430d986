/- From a statement as it was written to polynomials. Each quotient, root and the like becomes a
   variable t, and each connective a sum of truth values. -/
attribute [local instance] Lean.Grind.Ring.intCast

section
open Lean.Grind

open Classical in variable {F} in
noncomputable def abs (x : F) : F := if x ≥ 0 then x else -x

open Classical in variable {F} in
noncomputable def step (x : F) : F := if x > 0 then 1 else 0

theorem nonzero {p : F} : p > 0 → p ≠ 0 := Preorder.ne_of_gt
theorem opposite {p : F} : p = 0 → -p = 0 := by grind

theorem inverse_pow (p : F) (n : Nat) : p⁻¹ ^ n = (p ^ n)⁻¹ := by
  induction n <;> simp only [Semiring.pow_zero, Semiring.pow_succ, Field.inv_one, Field.inv_mul, *]

theorem of_reciprocal {t p : F} (T : t = p⁻¹) (P : p ≠ 0) : t * p - 1 = 0 :=
  subtract_eq F (T ▸ Field.inv_mul_cancel P)

theorem of_even_root {f : F → F} {n : Nat} (law : ∀ x, x ≥ 0 → f x ^ n = x ∧ f x ≥ 0) {t p : F}
    (T : t = f p) (P : p ≥ 0) : t ^ n - p = 0 ∧ t ≥ 0 :=
  T ▸ ⟨subtract_eq F (law p P).1, (law p P).2⟩

theorem of_sqrt {f : F → F} (law : ∀ x, x ≥ 0 → f x ^ 2 = x ∧ f x ≥ 0) {t p : F} :
    t = f p → p ≥ 0 → t ^ 2 - p = 0 ∧ t ≥ 0 := of_even_root F law

theorem of_odd_root {f : F → F} {n : Nat} (law : ∀ x, f x ^ n = x) {t p : F} (T : t = f p) :
    t ^ n - p = 0 := T ▸ subtract_eq F (law p)

theorem of_abs {t p : F} : t = abs p → t * t - p * p = 0 ∧ t ≥ 0 := by unfold abs; grind

theorem of_step {t p : F} : t = step p → t * t - t = 0 ∧ t * p + 1 - t > 0 ∧ (t - 1) * p ≥ 0 := by
  rintro rfl; unfold step; split <;> grind

theorem of_circle {cos sin : F → F} (law : ∀ x, cos x ^ 2 + sin x ^ 2 = 1) {c s x : F}
    (C : c = cos x) (S : s = sin x) : c ^ 2 + s ^ 2 - 1 = 0 := C ▸ S ▸ subtract_eq F (law x)

theorem is_ge (a b p : F) (E : a - b = p) : a ≥ b ↔ p ≥ 0 := E ▸ OrderedAdd.sub_nonneg_iff.symm
theorem is_gt (a b p : F) (E : a - b = p) : a > b ↔ p > 0 := E ▸ OrderedAdd.sub_pos_iff.symm
theorem is_eq (a b p : F) (E : a - b = p) : a = b ↔ p = 0 := E ▸ AddCommGroup.sub_eq_zero_iff.symm
theorem is_le (a b p : F) : b - a = p → (a ≤ b ↔ p ≥ 0) := is_ge F b a p
theorem is_lt (a b p : F) : b - a = p → (a < b ↔ p > 0) := is_gt F b a p
theorem not_ge {P : Prop} {p : F} (q : F) : (P ↔ p ≥ 0) → -p = q → (¬P ↔ q > 0) := by grind
theorem not_gt {P : Prop} {p : F} (q : F) : (P ↔ p > 0) → -p = q → (¬P ↔ q ≥ 0) := by grind

theorem not_eq {P : Prop} {p : F} (q : F) (H : P ↔ p = 0) (E : p * p = q) : ¬P ↔ q > 0 := by
  rw [H, ← E]
  exact ⟨fun h => Semiring.pow_two p ▸ OrderedRing.sq_pos h,
    fun h z => nonzero F h (by rw [z, Semiring.mul_zero])⟩

theorem is_ne (a b p : F) : (a - b) * (a - b) = p → (a ≠ b ↔ p > 0) :=
  not_eq F p (is_eq F a b _ rfl)

/- t is the truth value of P; s is positive if P holds, and else 0; and the other way round. -/
def truth (P : Prop) (t : F) := P ∧ t = 1 ∨ ¬P ∧ t = 0
def hits (P : Prop) (s : F) := P ∧ s > 0 ∨ ¬P ∧ s = 0
def misses (P : Prop) (s : F) := P ∧ s = 0 ∨ ¬P ∧ s > 0

theorem by_step (p : F) (d n : Nat) {t q : F} (T : t = step q) (E : whole F d * p = whole F n * q) :
    truth F (p > 0) t := by
  unfold step at T; split at T
  next Q => exact .inl ⟨rescale_gt F p d n Q E, T⟩
  next Q => exact .inr ⟨fun P => Q (rescale_gt F q n d P E.symm), T⟩

variable {P Q : Prop} {p s t u : F}

theorem surely (H : p > 0) : truth F (p > 0) 1 := .inl ⟨H, rfl⟩
theorem never (H : -p ≥ 0) : truth F (p > 0) 0 := .inr ⟨by grind, rfl⟩
theorem truth_gt (H : P ↔ p > 0) (T : truth F (p > 0) t) : truth F P t := propext H ▸ T

theorem truth_ge : (P ↔ p ≥ 0) → truth F (-p > 0) u → truth F P (1 - u) := by
  unfold truth; grind

theorem truth_eq :
    (P ↔ p = 0) → truth F (p > 0) t → truth F (-p > 0) u → truth F P (1 - t - u) := by
  unfold truth; grind

theorem hit : truth F P t → hits F P t := by unfold truth hits; grind
theorem miss : truth F P t → misses F P (1 - t) := by unfold truth misses; grind
theorem either : hits F P s → hits F Q t → hits F (P ∨ Q) (s + t) := by unfold hits; grind
theorem both : misses F P s → misses F Q t → misses F (P ∧ Q) (s + t) := by unfold misses; grind
theorem is_or (p : F) : hits F P s → s = p → (P ↔ p > 0) := by unfold hits; grind
theorem is_and (p : F) : misses F P s → -s = p → (P ↔ p ≥ 0) := by unfold misses; grind

theorem is_implies (p : F) : truth F (¬P) s → truth F Q t → s + t = p → (P → Q ↔ p > 0) := by
  unfold truth; grind

def integer (x : F) := ∃ n : Int, x = n

theorem integer_of (n : Int) : integer F n := ⟨n, rfl⟩
theorem integer_whole (n : Nat) : integer F (whole F n) := ⟨_, (Ring.intCast_ofNat _).symm⟩

theorem integer_neg : integer F s → integer F (-s)
  | ⟨n, S⟩ => ⟨-n, by rw [S, Ring.intCast_neg]⟩

theorem integer_add : integer F s → integer F t → integer F (s + t)
  | ⟨m, S⟩, ⟨n, T⟩ => ⟨m + n, by rw [S, T, Ring.intCast_add]⟩

theorem integer_mul : integer F s → integer F t → integer F (s * t)
  | ⟨m, S⟩, ⟨n, T⟩ => ⟨m * n, by rw [S, T, Ring.intCast_mul]⟩

theorem integer_gap : integer F p → p * (p - 1) ≥ 0
  | ⟨n, N⟩ => by
    rw [N, ← Ring.intCast_one (α := F), ← Ring.intCast_sub, ← Ring.intCast_mul]
    exact OrderedRing.nonneg_intCast_of_nonneg _ (OrderedRing.mul_nonneg_iff.mpr (by omega))
end
