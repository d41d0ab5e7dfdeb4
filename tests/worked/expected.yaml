# Test oracles for the learning methods. Relative tolerance 1e-5 (absolute 1e-9 at zero).
# CSV files: first column is a row id (never an attribute), last is the class. Read
# kiosk, loan and three_models as text: yes/no/true/false are labels, not booleans.
# Trees list their leaves as [path, class, rows, errors]; fractional counts have 2 decimals.
# Compare trees as partitions: the order of sibling branches is free.
# Textbook defaults apply, except: cart_* classification trees use min split 2,
# min leaf 1 and treat all levels as nominal; chaid has no size or depth limits.
# c45* trees agree with Weka 3.6 J48; cart_path, cart_root, cart_regression and the cost tree
# agree with or come from rpart; c50_rules_reference (last number: confidence) is C5.0's own
# output, a guide and not an exact oracle; row_effects comes from two Poisson log-linear fits.
# mdl_cuts agree with Weka's Discretize. iris.csv is Fisher's table (the UCI file differs in 2 rows).
# Reducts were found twice: by trying every subset, and from the discernibility function.
# chaid, quest and fuzzy values come from one direct implementation of the published formulas.
kiosk:
  levels:
    Type: [A, B, C]
    Plant: [<=5, 5..10, '>10']
    Turnover: [Low, Medium, High]
    Domestic: ['no', 'yes']
  ordinal_for_chaid: [Plant, Turnover]
  root:
    rows: 63
    entropy: 0.9778957
    gini: 0.4847569
    error: 0.4126984
    Type:
      gain: 0.0770045
      gain_ratio: 0.04983616
      gini_multiway: 0.4336945
      error_multiway: 0.3333333
      gini_best_binary: 0.4444444
      one_side: [A, B]
    Plant:
      gain: 0.04147103
      gain_ratio: 0.03968244
      gini_multiway: 0.4588376
      error_multiway: 0.3968254
      gini_best_binary: 0.4622045
      one_side: [5..10]
    Turnover:
      gain: 0.08412517
      gain_ratio: 0.05635987
      gini_multiway: 0.4302838
      error_multiway: 0.3492063
      gini_best_binary: 0.4303351
      one_side: [High]
    Domestic:
      gain: 0.2456154
      gain_ratio: 0.2534565
      gini_multiway: 0.3391145
      error_multiway: 0.2539683
      gini_best_binary: 0.3391145
      one_side: ['no']
  node Domestic=yes:
    rows: 38
    entropy: 0.949452
    gini: 0.465374
    error: 0.3684211
    Type:
      gain: 0.5337148
      gain_ratio: 0.3560471
      gini_multiway: 0.1939058
      error_multiway: 0.1315789
      gini_best_binary: 0.1939058
      one_side: [A]
    Plant:
      gain: 0.05866483
      gain_ratio: 0.0673773
      gini_multiway: 0.4397284
      error_multiway: 0.3684211
      gini_best_binary: 0.4421053
      one_side: [5..10, <=5]
    Turnover:
      gain: 0.004970031
      gain_ratio: 0.00347735
      gini_multiway: 0.4621554
      error_multiway: 0.3684211
      gini_best_binary: 0.4623323
      one_side: [High, Low]
  node Domestic=no:
    rows: 25
    entropy: 0.4021792
    gini: 0.1472
    error: 0.08
    Type:
      gain: 0.1425702
      gain_ratio: 0.09512996
      gini_multiway: 0.12
      error_multiway: 0.08
      gini_best_binary: 0.12
      one_side: [A]
    Plant:
      gain: 0.05429795
      gain_ratio: 0.04458703
      gini_multiway: 0.14
      error_multiway: 0.08
      gini_best_binary: 0.14
      one_side: [5..10, '>10']
    Turnover:
      gain: 0.02698272
      gain_ratio: 0.03114659
      gini_multiway: 0.144
      error_multiway: 0.08
      gini_best_binary: 0.144
      one_side: [High]
  id3:
  - [Domestic=no & Type=A & Turnover=Low, 'no', 0, 0]
  - [Domestic=no & Type=A & Turnover=Medium, 'no', 1, 0]
  - [Domestic=no & Type=A & Turnover=High, 'no', 7, 2]
  - [Domestic=no & Type=B, 'no', 12, 0]
  - [Domestic=no & Type=C, 'no', 5, 0]
  - [Domestic=yes & Type=A & Plant=<=5 & Turnover=Low, 'no', 6, 2]
  - [Domestic=yes & Type=A & Plant=<=5 & Turnover=Medium, 'no', 7, 2]
  - [Domestic=yes & Type=A & Plant=<=5 & Turnover=High, 'no', 4, 1]
  - [Domestic=yes & Type=A & Plant=5..10, 'no', 2, 0]
  - [Domestic=yes & Type=A & Plant=>10, 'no', 0, 0]
  - [Domestic=yes & Type=B, 'yes', 9, 0]
  - [Domestic=yes & Type=C, 'yes', 10, 0]
  c45:
  - [Domestic=no, 'no', 25.0, 2.0]
  - [Domestic=yes & Type=A, 'no', 19.0, 5.0]
  - [Domestic=yes & Type=B, 'yes', 9.0, 0.0]
  - [Domestic=yes & Type=C, 'yes', 10.0, 0.0]
  cart_unpruned:
  - ['Domestic in {no} & Type in {A} & Turnover in {High}', 'no', 7, 2]
  - ['Domestic in {no} & Type in {A} & Turnover in {Medium}', 'no', 1, 0]
  - ['Domestic in {no} & Type in {B,C}', 'no', 17, 0]
  - ['Domestic in {yes} & Type in {A} & Plant in {5..10}', 'no', 2, 0]
  - ['Domestic in {yes} & Type in {A} & Plant in {<=5} & Turnover in {High,Medium} & Turnover in {High}', 'no', 4, 1]
  - ['Domestic in {yes} & Type in {A} & Plant in {<=5} & Turnover in {High,Medium} & Turnover in {Medium}', 'no', 7, 2]
  - ['Domestic in {yes} & Type in {A} & Plant in {<=5} & Turnover in {Low}', 'no', 6, 2]
  - ['Domestic in {yes} & Type in {B,C}', 'yes', 19, 0]
  cart_path:
  - {alpha: 0.0, leaves: 3, errors: 7}
  - {alpha: 0.1428571, leaves: 2, errors: 16}
  - {alpha: 0.1587302, leaves: 1, errors: 26}
  chaid_root:
    Type:
      groups:
      - [A, B]
      - [C]
      chi2: 5.239085
      df: 1
      p: 0.02208488
      multiplier: 3
      p_adj: 0.06625465
    Plant:
      groups:
      - [<=5, 5..10]
      - ['>10']
      chi2: 0.7860886
      df: 1
      p: 0.3752855
      multiplier: 2
      p_adj: 0.7505709
    Turnover:
      groups:
      - [Low, Medium]
      - [High]
      chi2: 7.072765
      df: 1
      p: 0.007826438
      multiplier: 2
      p_adj: 0.01565288
    Domestic:
      groups:
      - ['no']
      - ['yes']
      chi2: 18.92799
      df: 1
      p: 1.357465e-05
      multiplier: 1
      p_adj: 1.357465e-05
  exhaustive_chaid_root:
    Type:
      groups:
      - [A, B]
      - [C]
      chi2: 5.239085
      df: 1
      p: 0.02208488
      multiplier: 4
      p_adj: 0.08833953
    Plant:
      groups:
      - [<=5]
      - [5..10]
      - ['>10']
      chi2: 3.368519
      df: 2
      p: 0.1855818
      multiplier: 3
      p_adj: 0.5567454
    Turnover:
      groups:
      - [Low, Medium]
      - [High]
      chi2: 7.072765
      df: 1
      p: 0.007826438
      multiplier: 3
      p_adj: 0.02347931
    Domestic:
      groups:
      - ['no']
      - ['yes']
      chi2: 18.92799
      df: 1
      p: 1.357465e-05
      multiplier: 1
      p_adj: 1.357465e-05
  chaid:
  - ['Domestic in {no}', 'no', 25, 2]
  - ['Domestic in {yes} & Type in {A}', 'no', 19, 5]
  - ['Domestic in {yes} & Type in {B,C}', 'yes', 19, 0]
  rough:
    blocks: 22
    pawlak_positive_rows: 39
    gamma: 0.6190476
    pawlak_significance: {Type: 0.5897436, Plant: 0.05128205, Turnover: 0.02564103, Domestic: 0.3076923}
    pawlak:
      clauses:
      - [Type]
      - [Plant]
      - [Turnover]
      - [Domestic]
      reducts:
      - [Type, Plant, Turnover, Domestic]
      core: [Type, Plant, Turnover, Domestic]
      greedy: [Type, Plant, Turnover, Domestic]
      q_significance: {Type: 0.3174603, Plant: 0.03174603, Turnover: 0.01587302, Domestic: 0.06349206}
      region_sizes:
        'no': {pos: 20, bnd: 24, neg: 19}
        'yes': {pos: 19, bnd: 24, neg: 20}
    bdtrs:
      clauses:
      - [Type]
      - [Domestic]
      reducts:
      - [Type, Domestic]
      core: [Type, Domestic]
      greedy: [Type, Domestic]
      q_significance: {Type: 0.2380952, Plant: 0.0, Turnover: 0.0, Domestic: 0.04761905}
      region_sizes:
        'no': {pos: 44, bnd: 0, neg: 19}
        'yes': {pos: 19, bnd: 0, neg: 44}
    mpbrs:
      clauses:
      - [Type]
      - [Domestic]
      reducts:
      - [Type, Domestic]
      core: [Type, Domestic]
      greedy: [Type, Domestic]
      q_significance: {Type: 0.2380952, Plant: 0.0, Turnover: 0.0, Domestic: 0.04761905}
      region_sizes:
        'no': {pos: 44, bnd: 0, neg: 19}
        'yes': {pos: 19, bnd: 24, neg: 20}
  c45_with_missing:
    blank: Type where id % 7 == 0, Domestic where id % 10 == 0
    root:
      Type: {gain: 0.0711911, gain_ratio: 0.03667641}
      Plant: {gain: 0.04147103, gain_ratio: 0.03968244}
      Turnover: {gain: 0.08412517, gain_ratio: 0.05635987}
      Domestic: {gain: 0.2061904, gain_ratio: 0.155706}
    tree:
    - [Domestic=no, 'no', 24.32, 2.77]
    - [Domestic=yes & Type=A, 'no', 17.05, 3.94]
    - [Domestic=yes & Type=B, 'yes', 10.6, 1.78]
    - [Domestic=yes & Type=C, 'yes', 11.04, 0.57]
  c50_rules_reference:
    rules:
    - [Domestic=no, 'no', 25, 2, 0.8888889]
    - [Type=A, 'no', 27, 7, 0.7241379]
    - ['Type in {B,C} & Domestic=yes', 'yes', 19, 0, 0.952381]
    default: 'no'
    training_errors: 7
  cart_alpha_0_cost_4_for_yes_called_no:
  - ['Domestic in {no} & Type in {B,C}', 'no', 17, 0]
  - ['Domestic in {no} & Type in {A} & Turnover in {Medium}', 'no', 1, 0]
  - ['Domestic in {no} & Type in {A} & Turnover in {High}', 'yes', 7, 5]
  - ['Domestic in {yes} & Type in {A} & Plant in {5..10}', 'no', 2, 0]
  - ['Domestic in {yes} & Type in {A} & Plant in {<=5}', 'yes', 17, 12]
  - ['Domestic in {yes} & Type in {B,C}', 'yes', 19, 0]
  quest:
    root_chi2_p: {Type: 0.03622205, Plant: 0.1855818, Turnover: 0.02902155, Domestic: 1.357465e-05}
    type_crimcoord_rescaled_first_0_last_1: {A: 0.0, B: 0.4155844, C: 1.0}
loan:
  levels:
    Age: [young, middle, old]
    Job_Status: ['false', 'true']
    Owns_House: ['false', 'true']
    Credit_Rating: [fair, good, excellent]
  ordinal_for_chaid: [Age, Credit_Rating]
  root:
    rows: 15
    entropy: 0.9709506
    gini: 0.48
    error: 0.4
    Age:
      gain: 0.0830075
      gain_ratio: 0.0523719
      gini_multiway: 0.4266667
      error_multiway: 0.3333333
      gini_best_binary: 0.44
      one_side: [middle, old]
    Job_Status:
      gain: 0.3236502
      gain_ratio: 0.3524465
      gini_multiway: 0.32
      error_multiway: 0.2666667
      gini_best_binary: 0.32
      one_side: ['false']
    Owns_House:
      gain: 0.4199731
      gain_ratio: 0.4325381
      gini_multiway: 0.2666667
      error_multiway: 0.2
      gini_best_binary: 0.2666667
      one_side: ['false']
    Credit_Rating:
      gain: 0.3629896
      gain_ratio: 0.2318539
      gini_multiway: 0.2844444
      error_multiway: 0.2
      gini_best_binary: 0.32
      one_side: [excellent, good]
  node Owns_House=false:
    rows: 9
    entropy: 0.9182958
    gini: 0.4444444
    error: 0.3333333
    Age:
      gain: 0.2516292
      gain_ratio: 0.1644105
      gini_multiway: 0.3148148
      error_multiway: 0.2222222
      gini_best_binary: 0.3333333
      one_side: [middle, young]
    Job_Status:
      gain: 0.9182958
      gain_ratio: 1.0
      gini_multiway: 0.0
      error_multiway: 0.0
      gini_best_binary: 0.0
      one_side: ['false']
    Credit_Rating:
      gain: 0.4738514
      gain_ratio: 0.3403745
      gini_multiway: 0.2222222
      error_multiway: 0.2222222
      gini_best_binary: 0.2666667
      one_side: [excellent, good]
  id3:
  - [Owns_House=false & Job_Status=false, 'no', 6, 0]
  - [Owns_House=false & Job_Status=true, 'yes', 3, 0]
  - [Owns_House=true, 'yes', 6, 0]
  c45:
  - [Owns_House=false & Job_Status=false, 'no', 6.0, 0.0]
  - [Owns_House=false & Job_Status=true, 'yes', 3.0, 0.0]
  - [Owns_House=true, 'yes', 6.0, 0.0]
  cart_unpruned:
  - ['Owns_House in {false} & Job_Status in {false}', 'no', 6, 0]
  - ['Owns_House in {false} & Job_Status in {true}', 'yes', 3, 0]
  - ['Owns_House in {true}', 'yes', 6, 0]
  cart_path:
  - {alpha: 0.0, leaves: 3, errors: 0}
  - {alpha: 0.2, leaves: 1, errors: 6}
  chaid_root:
    Age:
      groups:
      - [young, middle]
      - [old]
      chi2: 1.25
      df: 1
      p: 0.2635525
      multiplier: 2
      p_adj: 0.527105
    Job_Status:
      groups:
      - ['false']
      - ['true']
      chi2: 5.0
      df: 1
      p: 0.02534732
      multiplier: 1
      p_adj: 0.02534732
    Owns_House:
      groups:
      - ['false']
      - ['true']
      chi2: 6.666667
      df: 1
      p: 0.009823275
      multiplier: 1
      p_adj: 0.009823275
    Credit_Rating:
      groups:
      - [fair]
      - [good, excellent]
      chi2: 5.0
      df: 1
      p: 0.02534732
      multiplier: 2
      p_adj: 0.05069464
  exhaustive_chaid_root:
    Age:
      groups:
      - [young, middle]
      - [old]
      chi2: 1.25
      df: 1
      p: 0.2635525
      multiplier: 3
      p_adj: 0.7906574
    Job_Status:
      groups:
      - ['false']
      - ['true']
      chi2: 5.0
      df: 1
      p: 0.02534732
      multiplier: 1
      p_adj: 0.02534732
    Owns_House:
      groups:
      - ['false']
      - ['true']
      chi2: 6.666667
      df: 1
      p: 0.009823275
      multiplier: 1
      p_adj: 0.009823275
    Credit_Rating:
      groups:
      - [fair]
      - [good, excellent]
      chi2: 5.0
      df: 1
      p: 0.02534732
      multiplier: 3
      p_adj: 0.07604196
  chaid:
  - ['Owns_House in {false} & Job_Status in {false}', 'no', 6, 0]
  - ['Owns_House in {false} & Job_Status in {true}', 'yes', 3, 0]
  - ['Owns_House in {true}', 'yes', 6, 0]
  rough:
    blocks: 13
    pawlak_positive_rows: 15
    gamma: 1.0
    pawlak_significance: {Age: 0.0, Job_Status: 0.1333333, Owns_House: 0.0, Credit_Rating: 0.0}
    pawlak:
      clauses:
      - [Job_Status]
      - [Age, Owns_House]
      - [Owns_House, Credit_Rating]
      reducts:
      - [Job_Status, Owns_House]
      - [Age, Job_Status, Credit_Rating]
      core: [Job_Status]
      greedy: [Job_Status, Owns_House]
      q_significance: {Age: 0.0, Job_Status: 0.06666667, Owns_House: 0.0, Credit_Rating: 0.0}
      region_sizes:
        'no': {pos: 6, bnd: 0, neg: 9}
        'yes': {pos: 9, bnd: 0, neg: 6}
    bdtrs:
      clauses:
      - [Job_Status]
      - [Age, Owns_House]
      - [Owns_House, Credit_Rating]
      reducts:
      - [Job_Status, Owns_House]
      - [Age, Job_Status, Credit_Rating]
      core: [Job_Status]
      greedy: [Job_Status, Owns_House]
      q_significance: {Age: 0.0, Job_Status: 0.06666667, Owns_House: 0.0, Credit_Rating: 0.0}
      region_sizes:
        'no': {pos: 6, bnd: 0, neg: 9}
        'yes': {pos: 9, bnd: 0, neg: 6}
    mpbrs:
      clauses:
      - [Job_Status]
      - [Age, Owns_House]
      - [Owns_House, Credit_Rating]
      reducts:
      - [Job_Status, Owns_House]
      - [Age, Job_Status, Credit_Rating]
      core: [Job_Status]
      greedy: [Job_Status, Owns_House]
      q_significance: {Age: 0.0, Job_Status: 0.06666667, Owns_House: 0.0, Credit_Rating: 0.0}
      region_sizes:
        'no': {pos: 6, bnd: 0, neg: 9}
        'yes': {pos: 9, bnd: 0, neg: 6}
  query:
    case: [young, 'false', 'false', good]
    answer: 'no'
three_models:
  blocks: 5
  pawlak_positive_rows: 2
  gamma: 0.2
  pawlak_significance: {a: 0.5, b: 0.5, c: 0.0, d: 0.0}
  block_ids:
  - [1]
  - [2, 3, 4]
  - [5, 6]
  - [7, 8, 9]
  - [10]
  pawlak:
    clauses:
    - [a]
    - [b]
    reducts:
    - [a, b]
    core: [a, b]
    greedy: [a, b]
    q_significance: {a: 0.1, b: 0.1, c: 0.0, d: 0.0}
    block_signatures:
    - [q]
    - []
    - []
    - []
    - [p]
    region_ids:
      p:
        pos: [10]
        bnd: [2, 3, 4, 5, 6, 7, 8, 9]
        neg: [1]
      q:
        pos: [1]
        bnd: [5, 6]
        neg: [2, 3, 4, 7, 8, 9, 10]
      r:
        pos: []
        bnd: [2, 3, 4, 7, 8, 9]
        neg: [1, 5, 6, 10]
  bdtrs:
    clauses:
    - [a]
    - [c]
    - [b, d]
    reducts:
    - [a, b, c]
    - [a, c, d]
    core: [a, c]
    greedy: [a, b, c]
    q_significance: {a: 0.1, b: 0.0, c: 0.2, d: 0.0}
    block_signatures:
    - [q]
    - [p, r]
    - [q]
    - [p, r]
    - [p]
    region_ids:
      p:
        pos: [2, 3, 4, 7, 8, 9, 10]
        bnd: []
        neg: [1, 5, 6]
      q:
        pos: [1, 5, 6]
        bnd: []
        neg: [2, 3, 4, 7, 8, 9, 10]
      r:
        pos: [2, 3, 4, 7, 8, 9]
        bnd: []
        neg: [1, 5, 6, 10]
  mpbrs:
    clauses:
    - [b]
    - [c]
    reducts:
    - [b, c]
    core: [b, c]
    greedy: [b, c]
    q_significance: {a: 0.0, b: 0.1, c: 0.2, d: 0.0}
    block_signatures:
    - [q]
    - [p]
    - [p, q]
    - [p]
    - [p]
    region_ids:
      p:
        pos: [2, 3, 4, 5, 6, 7, 8, 9, 10]
        bnd: []
        neg: [1]
      q:
        pos: [1, 5, 6]
        bnd: []
        neg: [2, 3, 4, 7, 8, 9, 10]
      r:
        pos: []
        bnd: [2, 3, 4, 7, 8, 9]
        neg: [1, 5, 6, 10]
  rows_with_nonempty_signature:
    empty: {pawlak: 0, bdtrs: 0, mpbrs: 10}
    a: {pawlak: 0, bdtrs: 10, mpbrs: 10}
    b: {pawlak: 0, bdtrs: 10, mpbrs: 10}
    c: {pawlak: 0, bdtrs: 10, mpbrs: 10}
    d: {pawlak: 0, bdtrs: 10, mpbrs: 10}
    ab: {pawlak: 2, bdtrs: 5, mpbrs: 10}
    ac: {pawlak: 0, bdtrs: 10, mpbrs: 10}
    ad: {pawlak: 1, bdtrs: 10, mpbrs: 10}
    bc: {pawlak: 1, bdtrs: 10, mpbrs: 10}
    bd: {pawlak: 1, bdtrs: 10, mpbrs: 10}
    cd: {pawlak: 0, bdtrs: 10, mpbrs: 10}
    abc: {pawlak: 2, bdtrs: 10, mpbrs: 10}
    abd: {pawlak: 2, bdtrs: 5, mpbrs: 10}
    acd: {pawlak: 1, bdtrs: 10, mpbrs: 10}
    bcd: {pawlak: 1, bdtrs: 10, mpbrs: 10}
    abcd: {pawlak: 2, bdtrs: 10, mpbrs: 10}
iris:
  mdl_cuts:
    sepal_length: [5.55, 6.15]
    sepal_width: [2.95, 3.35]
    petal_length: [2.45, 4.75]
    petal_width: [0.8, 1.75]
  reducts_raw:
  - [sepal_length, sepal_width, petal_length]
  - [sepal_length, sepal_width, petal_width]
  - [sepal_length, petal_length, petal_width]
  - [sepal_width, petal_length, petal_width]
  after_mdl:
    gamma: 0.84
    pawlak:
    - [sepal_length, sepal_width, petal_length, petal_width]
    bdtrs:
    - [sepal_length, petal_length, petal_width]
    mpbrs:
    - [sepal_length, petal_length, petal_width]
  c45_root:
    sepal_length: {gain: 0.5242047, gain_ratio: 0.5421403, threshold: 5.5}
    sepal_width: {gain: 0.2564593, gain_ratio: 0.3182067, threshold: 3.3}
    petal_length: {gain: 0.8838297, gain_ratio: 0.9624673, threshold: 1.9}
    petal_width: {gain: 0.889483, gain_ratio: 0.9686236, threshold: 0.6}
  c45:
  - [petal_width<=0.6, setosa, 50.0, 0.0]
  - [petal_width>0.6 & petal_width<=1.7 & petal_length<=4.9, versicolor, 48.0, 1.0]
  - [petal_width>0.6 & petal_width<=1.7 & petal_length>4.9 & petal_width<=1.5, virginica, 3.0, 0.0]
  - [petal_width>0.6 & petal_width<=1.7 & petal_length>4.9 & petal_width>1.5, versicolor, 3.0, 1.0]
  - [petal_width>0.6 & petal_width>1.7, virginica, 46.0, 1.0]
  cart_path:
  - {alpha: 0.0, leaves: 9, errors: 0}
  - {alpha: 0.003333333, leaves: 7, errors: 1}
  - {alpha: 0.006666667, leaves: 4, errors: 4}
  - {alpha: 0.01333333, leaves: 3, errors: 6}
  - {alpha: 0.2933333, leaves: 2, errors: 50}
  - {alpha: 0.3333333, leaves: 1, errors: 100}
  cart_root:
    split: petal_length<=2.45
    gini_decrease: 0.3333333
    surrogates:
    - [petal_width<=0.8, 1.0]
    - [sepal_length<=5.45, 0.92]
    - [sepal_width>3.35, 0.8333333]
  cart_regression:
    setup: target petal_width, other 3 measurements, min split 20, min leaf 7, alpha = 0.01 * root risk
    petal_length_cuts: [2.45, 4.75, 5.05]
    leaf_rows: [50, 45, 13, 42]
    leaf_means: [0.246, 1.3, 1.730769, 2.061905]
  quest:
    anova_f: {sepal_length: 119.2645, sepal_width: 49.16004, petal_length: 1180.161, petal_width: 960.0071}
    levene_f: {sepal_length: 7.381092, sepal_width: 0.6006218, petal_length: 20.68354, petal_width: 19.65174}
    root: [petal_length, 2.095778]
    superclass_a: [setosa]
    right_child: [petal_width, 1.644211]
  fuzzy:
    setup: uniform triangles, product t-norm; winner/vote = rows right of 150 on the training data; cv = 10 folds by id % 10, partition refitted per fold
    row_1_memberships_3_terms:
      sepal_length: [0.5555556, 0.4444444, 0.0]
      sepal_width: [0.0, 0.75, 0.25]
      petal_length: [0.8644068, 0.1355932, 0.0]
      petal_width: [0.9166667, 0.08333333, 0.0]
    label_root_gain_3_terms: {sepal_length: 0.5209764, sepal_width: 0.1477493, petal_length: 1.158734, petal_width: 1.170292}
    label:
    - {terms: 3, threshold: 0.02, rules: 4, winner: 146, vote: 143, cv_vote: 142, cv_without_class: 0}
    - {terms: 3, threshold: 0.2, rules: 4, winner: 146, vote: 143, cv_vote: 143, cv_without_class: 0}
    - {terms: 3, threshold: 0.4, rules: 3, winner: 144, vote: 144, cv_vote: 144, cv_without_class: 0}
    - {terms: 5, threshold: 0.02, rules: 15, winner: 143, vote: 145, cv_vote: 137, cv_without_class: 0}
    - {terms: 7, threshold: 0.02, rules: 22, winner: 144, vote: 148, cv_vote: 141, cv_without_class: 1}
    weighted_root_gain_3_terms: {sepal_length: 0.3016666, sepal_width: 0.151729, petal_length: 0.721874, petal_width: 0.7968612}
    weighted:
    - {terms: 3, threshold: 0.02, rules: 26, winner: 146, vote: 144, cv_vote: 144, cv_without_class: 0}
    - {terms: 3, threshold: 0.2, rules: 7, winner: 146, vote: 143, cv_vote: 143, cv_without_class: 0}
    - {terms: 3, threshold: 0.4, rules: 3, winner: 144, vote: 144, cv_vote: 144, cv_without_class: 0}
    - {terms: 5, threshold: 0.02, rules: 41, winner: 146, vote: 145, cv_vote: 144, cv_without_class: 0}
    - {terms: 7, threshold: 0.02, rules: 76, winner: 146, vote: 147, cv_vote: 145, cv_without_class: 0}
    direct:
    - {terms: 3, rules: 17, winner: 139, vote: 144, cv_vote: 142, cv_without_class: 0}
    - {terms: 5, rules: 46, winner: 144, vote: 144, cv_vote: 143, cv_without_class: 0}
    - {terms: 7, rules: 73, winner: 147, vote: 146, cv_vote: 139, cv_without_class: 3}
formulas:
  c45_estimated_errors:
  - {N: 1, E: 0, U: 0.75}
  - {N: 6, E: 0, U: 1.237797}
  - {N: 9, E: 0, U: 1.284804}
  - {N: 16, E: 1, U: 2.475715}
  - {N: 19, E: 5, U: 6.914528}
  - {N: 25, E: 2, U: 3.697179}
  - {N: 10, E: 0.5, U: 1.853528}
  - {N: 2, E: 1.6, U: 2.0}
  bonferroni_5_categories_3_groups: {ordinal: 6, nominal: 25, floating: 12, exhaustive_ordinal: 10, exhaustive_nominal: 20}
  row_effects:
    table:
    - [10, 5, 2]
    - [6, 8, 6]
    - [2, 5, 11]
    scores: [1, 2, 3]
    statistic: 13.30449
    df: 2
    p: 0.001291119
