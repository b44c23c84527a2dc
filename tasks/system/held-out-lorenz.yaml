description: Holds out the families lorenz, rigid-body.
kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: [Aizawa, AnishchenkoAstakhov, Arneodo, ArnoldBeltramiChildress, ArnoldWeb,
    AtmosphericRegime, BeerRNN, BelousovZhabotinsky, BickleyJet, Blasius,
    BlinkingRotlet, BlinkingVortex, Bouali, Bouali2, CaTwoPlus, CaTwoPlusQuasiperiodic,
    CellCycle, CellularNeuralNetwork, Chua, CircadianRhythm, CoevolvingPredatorPrey,
    Colpitts, Coullet, CoupledRossler, CoupledWilsonCowan, DoubleGyre, DoublePendulum,
    DrivenJansenRit, DrivenPendulum, DrivenWilsonCowan, Duffing, ExcitableCell,
    FitzHughNagumo, FluidTrampoline, ForcedBrusselator, ForcedFitzHughNagumo,
    ForcedVanDerPol, GenesioTesi, GlycolyticOscillation, GuckenheimerHolmes, Hadley,
    Halvorsen, HastingsPowell, HenonHeiles, HindmarshRose, HindmarshRoseNeuron,
    Hopfield, HyperRossler, IkedaDelay, InteriorSquirmer, IsothermalChemical,
    ItikBanksTumor, JansenRit, JerkCircuit, KaiserOscillator, KawczynskiStrizhak,
    LeechInterneuron, LidDrivenCavityFlow, Lorenz84, Lorenz96, LossyChua, MacArthur,
    MackeyGlass, MooreSpiegel, MultiChua, NoseHoover, NuclearQuadrupole,
    OscillatingFlow, PiecewiseCircuit, RabinovichFabrikant, Rossler, SaltonSea,
    ScrollDelay, SprottA, SprottD, SprottE, SprottF, SprottG, SprottH, SprottI, SprottJ,
    SprottJerk, SprottK, SprottL, SprottM, SprottMore, SprottN, SprottO, SprottP,
    SprottQ, SprottR, SprottS, SprottTorus, SprottWangChen, StickSlipOscillator, Thomas,
    ThomasLabyrinth, ThreeNeuronHopfield, Torus, TurchinHanski, VossDelay,
    WindmiReduced]
test:
  system: [BurkeShaw, Chen, ChenLee, Dadras, DequanLi, Finance, HyperBao, HyperCai, HyperJha,
    HyperLorenz, HyperPang, HyperQi, HyperWang, HyperXu, HyperYan, HyperYangChen, Laser,
    LiSprott, LiuChen, Lorenz, LorenzBounded, LorenzCoupled, LorenzStenflo, LuChen,
    LuChenCheng, NewtonLiepnik, PehlivanWei, Qi, QiChen, RayleighBenard, RikitakeDynamo,
    Rucklidge, Sakarya, SanUmSrisuchinwong, ShimizuMorioka, SprottB, SprottC, Tsucs2,
    VallisElNino, WangSun, YuWang, YuWang2, ZhouChen]
training_windows: 8
