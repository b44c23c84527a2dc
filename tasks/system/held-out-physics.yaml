description: Holds out the families atmosphere, normal-form, labyrinth, mechanics, oscillator, stirring.
kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: [AnishchenkoAstakhov, Arneodo, BeerRNN, BelousovZhabotinsky, Blasius, Bouali, Bouali2,
    BurkeShaw, CaTwoPlus, CaTwoPlusQuasiperiodic, CellCycle, CellularNeuralNetwork,
    Chen, ChenLee, Chua, CircadianRhythm, CoevolvingPredatorPrey, Colpitts, Coullet,
    CoupledRossler, CoupledWilsonCowan, Dadras, DequanLi, DrivenJansenRit,
    DrivenWilsonCowan, ExcitableCell, Finance, ForcedBrusselator, GenesioTesi,
    GlycolyticOscillation, Halvorsen, HastingsPowell, HindmarshRose,
    HindmarshRoseNeuron, Hopfield, HyperBao, HyperCai, HyperJha, HyperLorenz, HyperPang,
    HyperQi, HyperRossler, HyperWang, HyperXu, HyperYan, HyperYangChen, IkedaDelay,
    IsothermalChemical, ItikBanksTumor, JansenRit, JerkCircuit, KawczynskiStrizhak,
    Laser, LeechInterneuron, LiSprott, LiuChen, Lorenz, LorenzBounded, LorenzCoupled,
    LorenzStenflo, LossyChua, LuChen, LuChenCheng, MacArthur, MackeyGlass, MooreSpiegel,
    MultiChua, NewtonLiepnik, NoseHoover, PehlivanWei, PiecewiseCircuit, Qi, QiChen,
    RayleighBenard, RikitakeDynamo, Rossler, Rucklidge, Sakarya, SaltonSea,
    SanUmSrisuchinwong, ScrollDelay, ShimizuMorioka, SprottA, SprottB, SprottC, SprottD,
    SprottE, SprottF, SprottG, SprottH, SprottI, SprottJ, SprottJerk, SprottK, SprottL,
    SprottM, SprottMore, SprottN, SprottO, SprottP, SprottQ, SprottR, SprottS,
    SprottTorus, SprottWangChen, ThreeNeuronHopfield, Tsucs2, TurchinHanski,
    VallisElNino, VossDelay, WangSun, WindmiReduced, YuWang, YuWang2, ZhouChen]
test:
  system: [Aizawa, ArnoldBeltramiChildress, ArnoldWeb, AtmosphericRegime, BickleyJet,
    BlinkingRotlet, BlinkingVortex, DoubleGyre, DoublePendulum, DrivenPendulum, Duffing,
    FitzHughNagumo, FluidTrampoline, ForcedFitzHughNagumo, ForcedVanDerPol,
    GuckenheimerHolmes, Hadley, HenonHeiles, InteriorSquirmer, KaiserOscillator,
    LidDrivenCavityFlow, Lorenz84, Lorenz96, NuclearQuadrupole, OscillatingFlow,
    RabinovichFabrikant, StickSlipOscillator, Thomas, ThomasLabyrinth, Torus]
training_windows: 8
