(* Written by sosproof. Each step replays one step of a certificate, with whole coefficients.
   Its sign follows from the lemmas below, and its identity from ring or field. *)
From Coq Require Import Reals.
Local Open Scope R_scope.

Module Rules.
Notation whole n := (IZR (Zpos n)).

Lemma whole_gt n : whole n > 0.
Proof. apply IZR_lt. reflexivity. Qed.

Lemma zero_ge : 0 >= 0.
Proof. apply Rge_refl. Qed.

Lemma add_ge {a b} : a >= 0 -> b >= 0 -> a + b >= 0.
Proof. intros. apply Rle_ge, Rplus_le_le_0_compat; apply Rge_le; assumption. Qed.

Lemma add_gt {a b} : a > 0 -> b >= 0 -> a + b > 0.
Proof. intros. apply Rplus_lt_le_0_compat; [|apply Rge_le]; assumption. Qed.

Lemma mul_ge {a b} : a >= 0 -> b >= 0 -> a * b >= 0.
Proof. intros. apply Rle_ge, Rmult_le_pos; apply Rge_le; assumption. Qed.

Lemma mul_gt {a b} : a > 0 -> b > 0 -> a * b > 0.
Proof. apply Rmult_gt_0_compat. Qed.

Lemma weak {a} : a > 0 -> a >= 0.
Proof. apply Rgt_ge. Qed.

Lemma weak_eq {a} : a = 0 -> a >= 0.
Proof. apply Req_ge. Qed.

Lemma weigh n {a} : a >= 0 -> whole n * a >= 0.
Proof. apply mul_ge, weak, whole_gt. Qed.

Lemma square a : a ^ 2 >= 0.
Proof. apply Rle_ge, pow2_ge_0. Qed.

Lemma multiple a {b} : b = 0 -> a * b >= 0.
Proof. intros ->. apply Req_ge, Rmult_0_r. Qed.

Lemma ex_falso a : -1 >= 0 -> a * -1 >= 0.
Proof. intro H. elim (Rge_not_lt _ _ H). apply IZR_lt. reflexivity. Qed.

Lemma conclude_ge q {m s} : m > 0 -> s >= 0 -> m * q = s -> q >= 0.
Proof.
  intros M S E. apply Rle_ge, (Rmult_le_reg_l m); [exact M|].
  rewrite Rmult_0_r, E. apply Rge_le, S.
Qed.

Lemma conclude_gt q {m s} : m > 0 -> s > 0 -> m * q = s -> q > 0.
Proof. intros M S E. apply (Rmult_lt_reg_l m); [exact M|]. rewrite Rmult_0_r, E. exact S. Qed.

Lemma both_ways {q} : q >= 0 -> - q >= 0 -> q = 0.
Proof.
  intros A B. apply Rge_antisym; [exact A|].
  apply Ropp_ge_cancel. rewrite Ropp_0. exact B.
Qed.

Lemma rescale_ge q d n {a} : a >= 0 -> whole d * q = whole n * a -> q >= 0.
Proof. intro A. exact (conclude_ge q (whole_gt d) (weigh n A)). Qed.

Lemma rescale_gt q d n {a} : a > 0 -> whole d * q = whole n * a -> q > 0.
Proof. intro A. exact (conclude_gt q (whole_gt d) (mul_gt (whole_gt n) A)). Qed.

Lemma rescale_eq q d n {a} : a = 0 -> whole d * q = whole n * a -> q = 0.
Proof.
  intros -> E. apply (Rmult_eq_reg_l (whole d)); [|apply Rgt_not_eq, whole_gt].
  rewrite E, 2 Rmult_0_r. reflexivity.
Qed.

Lemma by_sign p {C : Prop} : (p > 0 -> C) -> (p = 0 -> C) -> (- p > 0 -> C) -> C.
Proof.
  intros above at_zero below. destruct (Rtotal_order p 0) as [H|[H|H]].
  - apply below, Ropp_0_gt_lt_contravar, H.
  - apply at_zero, H.
  - apply above, H.
Qed.

Definition subtract_ge {a b} := Rge_minus a b.
Definition subtract_gt {a b} := Rgt_minus a b.
Definition subtract_eq {a b} := Rminus_diag_eq a b.
Definition compare_ge a b := Rminus_ge a b.
Definition compare_gt a b := Rminus_gt a b.
Definition compare_eq a b := Rminus_diag_uniq a b.
End Rules.
Import Rules.
