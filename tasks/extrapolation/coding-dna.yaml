description: Whether a read of 300 bases codes for a protein, from yeast to five other species.
kind: annotate
domain: extrapolation
train:
  genome: s_cerevisiae
  chromosomes: [1, 2, 3, 4, 5, 6, 7, 8, 9]
  held_out: 11
  length: 300
  sequences: 10000
test:
  genomes: {e_coli: [], b_subtilis: [], s_pombe: 3, p_falciparum: [1, 2], m_tuberculosis: []}
  sequences: 2000
confounds: [base composition]
