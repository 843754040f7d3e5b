anchors:
  - &stratum {name: stratum, description: The group of patients analysed together.}
  - &stratum_name {name: stratum_name, description: That group in words.}
  - &cluster {name: cluster, description: The cluster's number within its stratum.}
  - &cluster_name {name: cluster_name, description: Its leading body systems.}

models:
  - name: cluster_survival
    description: >
      One row per cluster and whole year that someone is still followed for, counted from the day a patient
      first completes one of its trajectories, or from entry if that is later. Empty without a deaths table.
    columns:
      - *stratum
      - *stratum_name
      - *cluster
      - *cluster_name
      - {name: year, description: "Years of 365.25 days since completion, from 0."}
      - {name: n_at_risk, description: Patients followed for at least this long.}
      - {name: n_deaths, description: Deaths in the year that ends here.}
      - {name: n_deaths_so_far, description: Deaths in all the years up to here.}
      - {name: survival, description: "The Kaplan-Meier chance, from 0 to 1, of living this long, from exact days."}
      - {name: survival_low, description: "The lower end of its 95% log-log Greenwood interval; 1 before any death."}
      - {name: survival_high, description: The upper end of that interval.}

  - name: cluster_survival_rates
    description: One row per cluster, over the same follow-up as `cluster_survival`. Empty without a deaths table.
    columns:
      - *stratum
      - *stratum_name
      - *cluster
      - *cluster_name
      - {name: n_patients, description: Patients who complete one of its trajectories that does not end in death.}
      - {name: n_deaths, description: Those who die during follow-up.}
      - {name: person_years, description: Their years from completion to exit.}
      - {name: mortality_rate, description: Deaths per 100 of those years.}
      - {name: mortality_rate_low, description: The lower end of its 95% interval (Byar).}
      - {name: mortality_rate_high, description: The upper end of that interval.}
