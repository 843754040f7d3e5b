seeds:
  - name: paper_trajectories
    description: >
      One row per trajectory printed in Tables S10-S13 of Kousovista et al., "Temporal patterns of multiple
      long-term conditions in individuals with intellectual disability living in Wales", arXiv:2411.08894;
      Front Digit Health 2025;7:1528882. The paper counts 793 and prints 792.
    columns:
      - {name: stratum, description: Sex and age group.}
      - {name: condition_1, description: The condition diagnosed first.}
      - {name: condition_2, description: The condition diagnosed second.}
      - {name: condition_3, description: The condition diagnosed third.}
      - {name: cluster, description: The paper's cluster within the stratum.}
      - {name: n_patients, description: Patients in the paper's cohort who followed it.}
