description: The protocol of Zhang and Gilpin (2024), for setting vpt_smape beside papers.
kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: [JansenRit, KaiserOscillator, ThreeNeuronHopfield]
test:
  system: [Aizawa, AnishchenkoAstakhov, Arneodo, ArnoldBeltramiChildress, ArnoldWeb,
    AtmosphericRegime, BeerRNN, BelousovZhabotinsky, BickleyJet, Blasius,
    BlinkingRotlet, BlinkingVortex, Bouali, Bouali2, BurkeShaw, CaTwoPlus,
    CaTwoPlusQuasiperiodic, CellCycle, CellularNeuralNetwork, Chen, ChenLee, Chua,
    CircadianRhythm, CoevolvingPredatorPrey, Colpitts, Coullet, Dadras, DequanLi,
    DoubleGyre, DoublePendulum, Duffing, ExcitableCell, Finance, FluidTrampoline,
    ForcedBrusselator, ForcedFitzHughNagumo, ForcedVanDerPol, GenesioTesi,
    GlycolyticOscillation, GuckenheimerHolmes, Hadley, Halvorsen, HastingsPowell,
    HenonHeiles, HindmarshRose, Hopfield, HyperBao, HyperCai, HyperJha, HyperLorenz,
    HyperPang, HyperQi, HyperRossler, HyperWang, HyperXu, HyperYan, HyperYangChen,
    IkedaDelay, InteriorSquirmer, IsothermalChemical, ItikBanksTumor, JerkCircuit,
    KawczynskiStrizhak, Laser, LidDrivenCavityFlow, LiuChen, Lorenz, Lorenz84, Lorenz96,
    LorenzBounded, LorenzCoupled, LorenzStenflo, LuChen, LuChenCheng, MacArthur,
    MackeyGlass, MooreSpiegel, MultiChua, NewtonLiepnik, NoseHoover, NuclearQuadrupole,
    OscillatingFlow, PehlivanWei, PiecewiseCircuit, Qi, QiChen, RabinovichFabrikant,
    RayleighBenard, RikitakeDynamo, Rossler, Rucklidge, Sakarya, SaltonSea,
    SanUmSrisuchinwong, ScrollDelay, ShimizuMorioka, SprottA, SprottB, SprottC, SprottD,
    SprottE, SprottF, SprottG, SprottH, SprottI, SprottJ, SprottJerk, SprottK, SprottL,
    SprottM, SprottMore, SprottN, SprottO, SprottP, SprottQ, SprottR, SprottS,
    SprottTorus, StickSlipOscillator, Thomas, ThomasLabyrinth, Torus, Tsucs2,
    TurchinHanski, VallisElNino, VossDelay, WangSun, WindmiReduced, YuWang, YuWang2,
    ZhouChen]
confounds: [family]
sampling: dysts
windows: 20
ranked: false
training_windows: 8
