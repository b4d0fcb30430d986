(* From a statement as it was written to polynomials. Each quotient, root and the like becomes a
   variable t, and each connective a sum of truth values. *)
From Coq Require Import Lra.

Module Formulas.
(* The real root of order n, and 1 if x > 0 and else 0. *)
Definition root (n : nat) (x : R) :=
  if Rlt_dec 0 x then Rpower x (/ INR n) else if Rlt_dec x 0 then - Rpower (- x) (/ INR n) else 0.
Definition step (x : R) := if Rlt_dec 0 x then 1 else 0.

Lemma nonzero {p} : p > 0 -> p <> 0.
Proof. lra. Qed.

Lemma opposite {p} : p = 0 -> - p = 0.
Proof. lra. Qed.

Lemma of_reciprocal {t p} : t = / p -> p <> 0 -> t * p - 1 = 0.
Proof. intros -> H. field. exact H. Qed.

Lemma of_sqrt {t p} : t = sqrt p -> p >= 0 -> t * t - p = 0 /\ t >= 0.
Proof. intros -> H. pose proof (sqrt_pos p). rewrite sqrt_sqrt; lra. Qed.

Lemma power_of_root n p : 0 < p -> Rpower p (/ INR (S n)) ^ S n = p.
Proof.
  intro H. rewrite <- Rpower_pow by apply exp_pos.
  rewrite Rpower_mult, Rinv_l by (apply not_0_INR; discriminate). apply Rpower_1, H.
Qed.

Lemma of_even_root {n t p} : t = root (S n) p -> p >= 0 -> t ^ S n - p = 0 /\ t >= 0.
Proof.
  intros -> H. unfold root. destruct (Rlt_dec 0 p) as [P|P].
  - rewrite power_of_root by exact P. split; [lra | apply weak, exp_pos].
  - destruct (Rlt_dec p 0); simpl; lra.
Qed.

Lemma of_odd_root k {t p} : t = root (S (2 * k)) p -> t ^ S (2 * k) - p = 0.
Proof.
  intros ->. unfold root. destruct (Rlt_dec 0 p); [rewrite power_of_root; lra|].
  destruct (Rlt_dec p 0); [|simpl; lra].
  replace (- Rpower _ _) with (-1 * Rpower (- p) (/ INR (S (2 * k)))) by ring.
  rewrite Rpow_mult_distr, pow_1_odd, power_of_root; lra.
Qed.

Lemma of_abs {t p} : t = Rabs p -> t * t - p * p = 0 /\ t >= 0.
Proof. intros ->. unfold Rabs. destruct (Rcase_abs p); lra. Qed.

Lemma of_step {t p} : t = step p -> t * t - t = 0 /\ t * p + 1 - t > 0 /\ (t - 1) * p >= 0.
Proof. intros ->. unfold step. destruct (Rlt_dec 0 p); lra. Qed.

Lemma of_circle {c s x} : c = cos x -> s = sin x -> c * c + s * s - 1 = 0.
Proof. intros -> ->. pose proof (sin2_cos2 x). unfold Rsqr in *. lra. Qed.

Lemma is_ge a b p : a - b = p -> a >= b <-> p >= 0.
Proof. lra. Qed.

Lemma is_gt a b p : a - b = p -> a > b <-> p > 0.
Proof. lra. Qed.

Lemma is_eq a b p : a - b = p -> a = b <-> p = 0.
Proof. lra. Qed.

Lemma is_le a b p : b - a = p -> a <= b <-> p >= 0.
Proof. lra. Qed.

Lemma is_lt a b p : b - a = p -> a < b <-> p > 0.
Proof. lra. Qed.

Lemma not_ge {P p} q : P <-> p >= 0 -> - p = q -> ~ P <-> q > 0.
Proof. intros ->. lra. Qed.

Lemma not_gt {P p} q : P <-> p > 0 -> - p = q -> ~ P <-> q >= 0.
Proof. intros ->. lra. Qed.

Lemma not_eq {P p} q : P <-> p = 0 -> p * p = q -> ~ P <-> q > 0.
Proof. intros -> <-. split; [apply Rsqr_pos_lt | intros H ->; lra]. Qed.

Lemma is_ne a b p : (a - b) * (a - b) = p -> a <> b <-> p > 0.
Proof. apply not_eq, is_eq, eq_refl. Qed.

(* t is the truth value of P; s is positive if P holds, and else 0; and the other way round. *)
Definition truth (P : Prop) t := P /\ t = 1 \/ ~ P /\ t = 0.
Definition hits (P : Prop) s := P /\ s > 0 \/ ~ P /\ s = 0.
Definition misses (P : Prop) s := P /\ s = 0 \/ ~ P /\ s > 0.

Lemma by_step p d n {t q} : t = step q -> whole d * p = whole n * q -> truth (p > 0) t.
Proof.
  intros -> E. unfold step. destruct (Rlt_dec 0 q) as [Q|Q]; [left | right]; split; trivial.
  - exact (rescale_gt p d n Q E).
  - intro P. exact (Q (rescale_gt q n d P (eq_sym E))).
Qed.

Lemma surely {p} : p > 0 -> truth (p > 0) 1.
Proof. unfold truth. lra. Qed.

Lemma never {p} : - p >= 0 -> truth (p > 0) 0.
Proof. unfold truth. lra. Qed.

Lemma truth_gt {P p t} : P <-> p > 0 -> truth (p > 0) t -> truth P t.
Proof. unfold truth. intros ->. lra. Qed.

Lemma truth_ge {P p u} : P <-> p >= 0 -> truth (- p > 0) u -> truth P (1 - u).
Proof. unfold truth. intros ->. lra. Qed.

Lemma truth_eq {P p t u} : P <-> p = 0 -> truth (p > 0) t -> truth (- p > 0) u -> truth P (1 - t - u).
Proof. unfold truth. intros ->. lra. Qed.

Lemma hit {P t} : truth P t -> hits P t.
Proof. unfold truth, hits. intuition lra. Qed.

Lemma miss {P t} : truth P t -> misses P (1 - t).
Proof. unfold truth, misses. intuition lra. Qed.

Lemma either {P Q s t} : hits P s -> hits Q t -> hits (P \/ Q) (s + t).
Proof. unfold hits. intuition lra. Qed.

Lemma both {P Q s t} : misses P s -> misses Q t -> misses (P /\ Q) (s + t).
Proof. unfold misses. intuition lra. Qed.

Lemma is_or {P s} p : hits P s -> s = p -> P <-> p > 0.
Proof. unfold hits. intuition lra. Qed.

Lemma is_and {P s} p : misses P s -> - s = p -> P <-> p >= 0.
Proof. unfold misses. intuition lra. Qed.

Lemma is_implies {P Q s t} p : truth (~ P) s -> truth Q t -> s + t = p -> (P -> Q) <-> p > 0.
Proof. unfold truth. intuition lra. Qed.

Definition integer x := exists n, x = IZR n.

Lemma integer_of n : integer (IZR n).
Proof. exists n. reflexivity. Qed.

Lemma integer_whole n : integer (whole n).
Proof. apply integer_of. Qed.

Lemma integer_neg {a} : integer a -> integer (- a).
Proof. intros [n ->]. rewrite <- opp_IZR. apply integer_of. Qed.

Lemma integer_add {a b} : integer a -> integer b -> integer (a + b).
Proof. intros [m ->] [n ->]. rewrite <- plus_IZR. apply integer_of. Qed.

Lemma integer_mul {a b} : integer a -> integer b -> integer (a * b).
Proof. intros [m ->] [n ->]. rewrite <- mult_IZR. apply integer_of. Qed.

Lemma integer_gap {p} : integer p -> p * (p - 1) >= 0.
Proof.
  intros [n ->]. destruct (Z.le_gt_cases n 0) as [H|H].
  - apply IZR_le in H. replace (_ * _) with (- IZR n * (1 - IZR n)) by ring. apply mul_ge; lra.
  - apply Zlt_le_succ, (IZR_le 1) in H. apply mul_ge; lra.
Qed.
End Formulas.
Import Formulas.
